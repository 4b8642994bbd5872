"""Fitting the members of an ensemble, and holding them."""
