"""Warnings about a table: before a fit, and of the rows to predict."""
