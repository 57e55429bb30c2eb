"""Bayesian networks over discrete variables."""
