"""The parts of an HMM: its emissions, given parameters, starts, training and answers."""
