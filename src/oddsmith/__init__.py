"""Bayesian learning and decisions: from a table and a list of costs to certified actions."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use: scikit-learn is slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.1.0"
