"""Bags and forests: members on random draws of the rows, averaged."""

from covey._moved import lost_names

__getattr__ = lost_names(__name__)
