"""Columns that are derived from a table's own."""
