"""Model files: arrays and a checksummed JSON header. Loading runs no code."""
