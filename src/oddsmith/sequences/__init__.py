"""Models of sequences: Markov chains, HMMs, dynamic networks and CRFs."""
