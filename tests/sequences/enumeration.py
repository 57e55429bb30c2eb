"""Inference by listing every path."""

import itertools

import numpy as np
from scipy.special import logsumexp


def path_scores(log_start, log_transitions, scores):
    """Every path as a row, and its total score."""
    n_steps, n_states = scores.shape
    paths = np.array(list(itertools.product(range(n_states), repeat=n_steps)))
    totals = log_start[paths[:, 0]] + scores[np.arange(n_steps), paths].sum(axis=1)
    return paths, totals + log_transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)


def enumerated(log_start, log_transitions, scores):
    """The log-likelihood, each step's posterior, the expected transitions, and the best path."""
    paths, totals = path_scores(log_start, log_transitions, scores)
    shares = np.exp(totals - logsumexp(totals))
    members = np.eye(len(log_start))[paths]
    posterior = np.einsum("p,pts->ts", shares, members)
    counts = np.einsum("p,pti,ptj->ij", shares, members[:, :-1], members[:, 1:])
    return logsumexp(totals), posterior, counts, paths[totals.argmax()]


def filtered(log_start, log_transitions, scores):
    prefixes = (scores[: step + 1] for step in range(len(scores)))
    return np.array([enumerated(log_start, log_transitions, own)[1][-1] for own in prefixes])
