"""Distributions over a block of columns for all states at once, and statistics that add."""
