"""The tree engine: binning a table, growing trees on it, and the single tree as an estimator."""
