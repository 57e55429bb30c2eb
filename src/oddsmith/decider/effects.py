"""How far each column moves a row's odds: exactly for additive models, else by omitting it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.data.frame import Frame
from oddsmith.data.table import Table
from oddsmith.estimators.base import Classifier, TableEstimator

_STAND_INS = 7


@dataclass(frozen=True)
class Effects:
    """Scores are log-probabilities up to a constant, in the order of the classifier's classes."""

    scores: FloatArray  # (rows, classes)
    without: FloatArray  # (rows, columns, classes): the same with one column's part taken away

    @classmethod
    def of(cls, classifier: Any, frame: Frame, stand_ins: list[list[Any]] | None) -> Effects:
        if isinstance(classifier, Classifier) and hasattr(classifier, "explain"):
            explanation = classifier.explain(frame.native)
            scores = explanation.baseline + explanation.contributions.sum(axis=1)
            return cls(scores, scores[:, None] - explanation.contributions)
        columns = range(len(frame.names))
        if isinstance(classifier, Classifier):  # encoded once, then blanked column by column
            table = classifier._encode(frame.native)
            sources = np.array([feature.source for feature in classifier._schema.features])
            without = [classifier._proba(_blanked(table, sources == j)) for j in columns]
        else:
            cells = stand_ins or [[None]] * len(columns)
            without = [
                np.mean([classifier.predict_proba(frame.filled(j, c).native) for c in cells[j]], 0)
                for j in columns
            ]
        return cls(_log(classifier.predict_proba(frame.native)), _log(np.stack(without, axis=1)))

    def on_odds(self, focus: IntArray) -> FloatArray:
        """(rows, columns) change in the log-odds of each row's `focus` class against the rest."""
        if self.scores.shape[1] == 1:
            return np.zeros(self.without.shape[:2])
        return _log_odds(self.scores[:, None], focus) - _log_odds(self.without, focus)


def stand_ins_for(classifier: Any, frame: Frame) -> list[list[Any]] | None:
    """Typical cells of each column, to average over where a model cannot take a missing one."""
    if isinstance(classifier, TableEstimator):
        return None
    ranks = ((np.arange(_STAND_INS) + 0.5) / _STAND_INS * len(frame)).astype(np.int64)
    cells = []
    for j in range(len(frame.names)):
        keys = frame.numbers(j) if frame.kind(j) == "number" else frame.labels([j])[0].codes
        typical = frame.select([j]).take(np.argsort(keys, kind="stable")[ranks])
        cells.append([typical.take(slice(i, i + 1)).column(0) for i in range(_STAND_INS)])
    return cells


def _blanked(table: Table, features: Any) -> Table:
    batch, n_categorical = table.batch(), len(table.sizes)
    codes = batch.codes * ~features[:n_categorical, None]
    return Table.of(codes, table.sizes, np.where(features[n_categorical:], np.nan, batch.numbers))


def _log(proba: Any) -> FloatArray:
    return np.asarray(np.log(np.maximum(np.asarray(proba, dtype=np.float64), 1e-300)))


def _log_odds(scores: FloatArray, focus: IntArray) -> FloatArray:
    if scores.shape[2] == 2:
        return np.asarray((scores[..., 1] - scores[..., 0]) * (2 * focus[:, None] - 1))
    is_focus = np.arange(scores.shape[2]) == focus[:, None, None]
    rest = logsumexp(np.where(is_focus, -np.inf, scores), axis=2)
    return np.asarray(np.where(is_focus, scores, 0).sum(axis=2) - rest)
