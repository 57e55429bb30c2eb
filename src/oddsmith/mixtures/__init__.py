"""Mixtures over mixed columns with holes: clustering, densities and imputation."""
