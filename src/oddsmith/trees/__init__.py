"""Decision trees: growing, pruning and reading them."""
