"""Stacks: members that are weighed by their held-out predictions."""

from covey._moved import lost_names

__getattr__ = lost_names(__name__)
