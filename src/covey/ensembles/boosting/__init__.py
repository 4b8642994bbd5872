"""Gradient boosting: a file for each stage."""
