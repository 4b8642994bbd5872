"""Figures. Each takes and returns matplotlib axes."""
