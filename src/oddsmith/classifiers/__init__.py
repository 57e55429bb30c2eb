"""Bayes classifiers."""
