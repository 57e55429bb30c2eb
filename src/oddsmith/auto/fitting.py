"""Fitting the members in every fold, and pooling them into one model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddsmith import progress, threads
from oddsmith.arrays import FloatArray, IntArray
from oddsmith.auto import pool
from oddsmith.auto.boosting import boost
from oddsmith.auto.counts import fit_counts
from oddsmith.auto.model import Member, PooledModel
from oddsmith.auto.quadratic import Quadratic, fit_quadratic, normal_scores
from oddsmith.auto.rules import Rules, Tree
from oddsmith.auto.sample import Sample
from oddsmith.auto.smooth import fit_smooth
from oddsmith.auto.tables import Tables

_Fitted = Tables | Quadratic


@dataclass(frozen=True)
class Entrant:
    """A member before the pool: the model from all rows, and what its folds said out of fold."""

    name: str
    model: Tables | Quadratic | list[Tree]
    held_scores: FloatArray  # (held rows, outputs), less the prior
    first_weight: float
    must_earn_place: bool  # it makes the model harder to read


def fit_model(sample: Sample, rng: np.random.Generator) -> tuple[PooledModel, tuple[Member, ...]]:
    entrants = _entrants(sample, rng)
    progress.report("Pooling the members", 0, 1)
    return pooled(sample, entrants)


def _entrants(sample: Sample, rng: np.random.Generator) -> list[Entrant]:
    fits = range(sample.n_folds + 1)
    progress.report("Fitting smooth effects", 0, 1)
    additive, paired = fit_smooth(sample)
    naive, tan = zip(*threads.map_tasks(lambda fit: fit_counts(sample, fit), fits), strict=True)
    entrants = [
        _entrant(sample, "Smooth column effects", additive, 0.25, False),
        _entrant(sample, "Smooth column and pair effects", paired, 0.25, True),
        _entrant(sample, "Naive Bayes counts", naive, 0.0, False),
        _entrant(sample, "TAN counts", tan, 0.0, True),
    ]
    features, positions = normal_scores(sample, naive[-1].strengths(sample.grid))
    if len(features) > 1:
        densities = threads.map_tasks(lambda f: fit_quadratic(sample, f, features, positions), fits)
        entrants.append(_entrant(sample, "A Gaussian for each class", densities, 0.0, True))
    trees, held_scores = boost(sample, rng)
    return [*entrants, Entrant("Boosted rules", trees, held_scores, 0.5, True)]


def _entrant(sample, name, models, first_weight, must_earn_place) -> Entrant:
    scores = np.empty((len(sample.held), sample.n_outputs))
    folds = sample.folds[sample.held]
    for fold, model in enumerate(models[:-1]):
        codes = np.ascontiguousarray(sample.codes[:, sample.folds == fold])
        own = model.scores(sample.grid, codes) if isinstance(model, Tables) else model.scores(codes)
        scores[folds == fold] = own - sample.log_prior(fold)
    return Entrant(name, models[-1], scores, first_weight, must_earn_place)


def pooled(sample: Sample, entrants: list[Entrant]) -> tuple[PooledModel, tuple[Member, ...]]:
    prior = sample.log_prior(sample.n_folds)
    scores = np.array([entrant.held_scores for entrant in entrants])
    rows = pool.HeldRows(scores, sample.states[sample.held], sample.weights[sample.held], prior)
    weights, intercept = pool.choose(
        rows, np.array([e.first_weight for e in entrants]), [e.must_earn_place for e in entrants]
    )
    tables, trees, quadratic = [], [], None
    for weight, entrant in zip(weights.tolist(), entrants, strict=True):
        model = entrant.model
        if isinstance(model, list):
            trees += [(weight, tree) for tree in model]
            continue
        intercept = intercept + weight * (model.intercept - prior)
        if isinstance(model, Tables):
            tables.append((weight, model))
        elif weight:
            quadratic = model.scaled(weight)
    rules, constant = Rules.of(trees, sample.n_outputs)
    summed = Tables.weighted_sum(tables, prior + intercept + constant).centred(sample.grid)
    members = (
        Member(entrant.name, rows.log_loss(entrant.held_scores), weight)
        for weight, entrant in zip(weights.tolist(), entrants, strict=True)
    )
    return PooledModel(sample.grid, summed, rules, quadratic), tuple(members)
