"""Columns that say nothing should cost little."""

import numpy as np
import polars as pl
from sklearn.metrics import log_loss

from oddsmith import AutoClassifier


def test_a_category_of_many_idle_levels_does_not_crowd_out_an_interaction():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(12_000, 3))
    y = (numbers > -0.3).all(axis=1) ^ (numbers < 0.3).all(axis=1) ^ (rng.random(12_000) < 0.25)
    plain = pl.DataFrame(numbers)
    idle = plain.with_columns(shop=rng.integers(0, 200, 12_000).astype(str))
    without, beside = (
        log_loss(y[4000:], AutoClassifier().fit(X[:4000], y[:4000]).predict_proba(X[4000:]))
        for X in (plain, idle)
    )
    assert beside < 1.01 * without


def test_a_column_of_nearly_one_value_stays_out_of_the_gaussian():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    y = np.square(X[:, :4] @ [1, 1, -1, 1]) > 2
    X[30:, 4] = 0
    assert AutoClassifier().fit(X, y)._model.quadratic.features.tolist() == [0, 1, 2, 3]
