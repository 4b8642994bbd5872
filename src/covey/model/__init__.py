"""A fitted model as data: nodes that predict, and the estimator that describes itself by them."""
