"""The counting members: naive Bayes and TAN on the coarse codes, written as effect tables."""

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.auto.sample import Sample
from oddsmith.auto.tables import Features, Tables
from oddsmith.data.table import slot_starts
from oddsmith.distributions.categorical import Counts
from oddsmith.distributions.pairs import PairCounts, maximum_spanning_tree

_VIRTUAL_ROWS = 2.0  # in each class, spread as the whole table is
_BACKOFF = 10.0
_MOST_PAIR_CELLS = 2_000_000
_MOST_PAIRED_FEATURES = 64
_MOST_PAIRED_ROWS = 100_000


def fit_counts(sample: Sample, fit: int) -> tuple[Tables, Tables]:
    grid, weights = sample.grid, sample.fit_weights(fit)
    sizes = np.array([int(own.max()) for own in grid.coarse])
    starts = slot_starts(sizes)
    counts = Counts.of(sample.coarse_codes, sizes, sample.states, weights, sample.n_classes).table
    class_weights = counts[: starts[1]].sum(axis=0)
    overall = (counts.sum(axis=1, keepdims=True) + 1e-9) / class_weights.sum()
    given_class = (counts + _VIRTUAL_ROWS * overall) / (class_weights + _VIRTUAL_ROWS)
    logs = np.log(given_class / overall) * counts.any(axis=1, keepdims=True)
    naive: dict[Features, FloatArray] = {
        (j,): sample.to_outputs(logs)[starts[j] + coarse.astype(np.int64)]
        for j, coarse in enumerate(grid.coarse)
    }
    information = np.add.reduceat((counts * logs).sum(axis=1), starts[:-1])
    features = _strongest(information, sizes, sample.n_classes)
    by_feature = np.split(given_class, starts[1:-1])
    pairs = _tree_pairs(sample, weights, features, sizes[features], by_feature)
    prior = sample.log_prior(fit)
    return Tables(prior, naive), Tables(prior, naive | pairs)


def _strongest(information: FloatArray, sizes: IntArray, n_classes: int) -> IntArray:
    ranked = np.argsort(-information, kind="stable")[:_MOST_PAIRED_FEATURES]
    fits = np.cumsum(sizes[ranked] + 1) ** 2 * n_classes <= _MOST_PAIR_CELLS
    return np.sort(ranked[fits])


def _tree_pairs(
    sample: Sample, weights: FloatArray, features: IntArray, sizes: IntArray, given_class: list[FloatArray]
) -> dict[Features, FloatArray]:
    """For each edge of the tree, how far the pair is from independence within each class."""
    rows = slice(None, None, -(-len(sample) // _MOST_PAIRED_ROWS))
    codes, states, weights = map(
        np.ascontiguousarray, (sample.coarse_codes[features, rows], sample.states[rows], weights[rows])
    )
    counts = PairCounts.of(codes, sizes, states, weights, sample.n_classes)
    information = counts.mutual_information(np.ones(len(counts.table), dtype=bool))
    parents, order = maximum_spanning_tree(information, root=0)
    pairs: dict[Features, FloatArray] = {}
    for child in order[1:]:
        a, b = sorted((child, parents[child]))
        joint = counts.table[counts.slots(a), counts.slots(b)]
        independent = given_class[features[a]][:, None] * given_class[features[b]]
        virtual = _BACKOFF * (1 + np.sqrt(joint[..., 0].size) / 3)
        logs = np.log((joint / independent + virtual) / (counts.state_weights + virtual))
        seen = joint.any(axis=(1, 2))[:, None, None] & joint.any(axis=(0, 2))[:, None]
        pairs[int(features[a]), int(features[b])] = sample.to_outputs(logs * seen)
    return pairs
