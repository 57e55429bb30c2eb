"""The rule member: small trees, boosted in every fit at once until the left-out rows stop gaining."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oddsmith import progress, threads
from oddsmith.arrays import FloatArray
from oddsmith.auto import _rule_kernels as kernels
from oddsmith.auto.grid import grouped
from oddsmith.auto.rules import Tree
from oddsmith.auto.sample import Sample
from oddsmith.vectors import pad_states, padded

_LEAVES = 32
_RATE = 0.1
_RIDGE = 1.0
_LEAST = 0.5
_LEAST_GAIN = 0.0
_NOISE = 0.3
_ROW_SHARE = 0.7
_FEATURE_SHARE = 0.6
_MOST_TREES = 600
_ROUND = 10
_PATIENCE = 2
_SEARCH_BINS = 24
_MOST_TREE_ROWS = 100_000


@dataclass(frozen=True)
class Boosted:
    trees: list[list[Tree]]  # for each fit
    held_scores: FloatArray  # of the trees alone, on each row from the fit that left it out


def boost(sample: Sample, rng: np.random.Generator, offsets=None):
    """`offsets` are each fit's (rows, outputs) scores to start from."""
    search = _Search.of(sample)
    offsets = offsets or [np.tile(sample.log_prior(f), (len(sample), 1)) for f in range(sample.n_folds + 1)]
    streams = rng.spawn(len(offsets))
    boosters = [
        _Booster(sample, search, fit, offsets[fit], streams[fit]) for fit in range(len(offsets))
    ]
    start = _held_scores(sample, boosters)
    best_loss, best_count, best_scores = sum(b.held_loss() for b in boosters), 0, start
    for count in range(_ROUND, _MOST_TREES + 1, _ROUND):
        loss = sum(threads.map_tasks(_Booster.grow_round, boosters))
        progress.report("Boosting rules", count, _MOST_TREES)
        if loss < best_loss * (1 - 1e-3) - 0.1:
            best_loss, best_count, best_scores = loss, count, _held_scores(sample, boosters)
        elif count - best_count >= _PATIENCE * _ROUND:
            break
    return boosters[-1].trees[:best_count], best_scores - start


@dataclass(frozen=True)
class _Search:
    """The merged bins on which a split's feature is chosen."""

    slots: np.ndarray
    slot_counts: np.ndarray
    ordered: np.ndarray
    usable: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> _Search:
        grid = sample.grid
        ordered = np.arange(len(grid)) >= grid.n_categorical
        maps = [
            grouped(w, _SEARCH_BINS if o else 256, o)
            for w, o in zip(grid.weights, ordered, strict=True)
        ]
        slots = np.column_stack([own[codes] for own, codes in zip(maps, sample.codes, strict=True)])
        usable = np.flatnonzero([np.count_nonzero(w) > 1 for w in grid.weights]).astype(np.uint32)
        return cls(
            slots, np.array([int(own.max()) + 1 for own in maps]), ordered, usable, grid.sizes
        )


class _Booster:
    def __init__(self, sample, search, fit, offset, rng) -> None:
        self.sample, self.search, self.rng = sample, search, rng
        self.weights, self.left_out = sample.fit_weights(fit), np.flatnonzero(sample.folds == fit)
        self.rows = np.flatnonzero(self.weights).astype(np.uint32)
        self.scores = offset.copy() if sample.n_outputs == 1 else pad_states(offset)
        self.proba = np.zeros((padded(len(sample)), self.scores.shape[1]))
        self.stats = np.zeros((len(sample), padded(1 + sample.n_outputs)))
        self.n_features = int(np.ceil(_FEATURE_SHARE * len(search.usable)))
        most_slots = np.sort(search.slot_counts)[-self.n_features :].sum()
        self.histograms = np.empty((_LEAVES, most_slots, self.stats.shape[1]))
        self.leaves = np.empty(len(sample), dtype=np.uint8)
        self.trees: list[Tree] = []
        self._refresh()

    def grow_round(self) -> float:
        for _ in range(_ROUND):
            self._grow()
        return self.held_loss()

    def held_loss(self) -> float:
        states, proba = self.sample.states[self.left_out], self.proba[self.left_out]
        if self.sample.n_outputs == 1:
            given = np.where(states == 1, proba[:, 0], 1 - proba[:, 0])
        else:
            given = proba[np.arange(len(states)), states]
        return -float((self.sample.weights[self.left_out] * np.log(given + 1e-12)).sum())

    def _refresh(self) -> None:
        sample = self.sample
        kernels.fill_statistics(
            self.scores, sample.states, self.weights, sample.n_outputs, self.proba, self.stats
        )

    def _grow(self) -> None:
        sample, search, rng = self.sample, self.search, self.rng
        share = min(_ROW_SHARE, _MOST_TREE_ROWS / len(self.rows))
        rows = self.rows[rng.random(len(self.rows), np.float32) < share]
        features = np.sort(rng.permutation(search.usable)[: self.n_features])
        splits, tests = np.empty((_LEAVES - 1, 4), np.int32), np.empty((_LEAVES - 1, 8), np.uint32)
        settings = np.array([_RIDGE, _LEAST, _LEAST_GAIN, _NOISE])
        made = kernels.grow_tree(
            sample.codes,
            search.sizes,
            search.slots,
            search.slot_counts,
            search.ordered,
            features,
            rows,
            self.stats,
            settings,
            rng,
            self.histograms,
            splits,
            tests,
        )
        splits, tests = splits[:made], tests[:made]
        kernels.find_leaves(sample.codes, 0, splits, tests, self.leaves)
        sums = np.zeros((made + 1, 3, sample.n_outputs))
        kernels.leaf_sums(self.leaves, self.weights, self.proba, self.stats, sums)
        values = -_RATE * np.clip(sums[:, 1] / (sums[:, 2] + _RIDGE), -8, 8)
        self.scores[:, : sample.n_outputs] += values.take(self.leaves, axis=0)
        self.trees.append(Tree(splits, tests, values, sums[:, 0, 0]))
        self._refresh()


def _held_scores(sample: Sample, boosters: list[_Booster]) -> FloatArray:
    scores = np.zeros((len(sample), sample.n_outputs))
    for booster in boosters:
        scores[booster.left_out] = booster.scores[booster.left_out, : sample.n_outputs]
    return scores[sample.held]
