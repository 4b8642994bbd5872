"""Predictions for rows that a model did not see, and what is calibrated on them."""
