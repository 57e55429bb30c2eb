"""Exact inference: an elimination is planned, laid out as flat index lists, and then run."""
