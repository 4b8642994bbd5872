"""Draws and folds: every choice of rows in covey is a function of a seed and an index."""
