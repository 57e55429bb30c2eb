"""The parts of a CRF: features from tokens, their weights, training, chunks and column files."""
