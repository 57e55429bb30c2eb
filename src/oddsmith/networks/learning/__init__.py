"""Learning a network's tables and its edges from a table of rows."""
