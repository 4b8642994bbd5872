"""How far a number can be trusted: the bootstrap, scores with intervals, conformal prediction."""
