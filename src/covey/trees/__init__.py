"""The tree engine: binning, single trees, and fitted trees as flat arrays."""
