"""Fitting the members in every fold, and pooling them into one model."""

import numpy as np

from oddsmith import progress
from oddsmith.auto import pool
from oddsmith.auto.boosting import boost
from oddsmith.auto.model import Member, PooledModel
from oddsmith.auto.rules import Rules
from oddsmith.auto.sample import Sample
from oddsmith.auto.smooth import fit_smooth
from oddsmith.auto.tables import Tables


def fit_model(sample: Sample, rng: np.random.Generator) -> tuple[PooledModel, tuple[Member, ...]]:
    additive, paired = fit_smooth(sample)
    priors = [np.tile(sample.log_prior(f), (len(sample), 1)) for f in range(sample.n_folds + 1)]
    boosted = boost(sample, priors, rng)

    def oof(fits):
        o = np.zeros((len(sample), sample.n_outputs))
        for f in range(sample.n_folds):
            o[sample.folds == f] = fits[f].scores[sample.folds == f]
        return o[sample.held]

    prior = sample.log_prior(sample.n_folds)
    scores = np.array([oof(additive) - prior, oof(paired) - prior, boosted.held_scores])
    w, b = pool.fit_pool(
        scores, sample.states[sample.held], sample.weights[sample.held], np.full(3, 1 / 3), prior
    )
    rules, constant = Rules.of([(w[2], t) for t in boosted.trees[-1]], sample.n_outputs)
    tables = Tables.weighted_sum(
        zip(w, (additive[-1].tables, paired[-1].tables)), b + constant + prior * (1 - w[0] - w[1])
    )
    return PooledModel(sample.grid, tables, rules), ()
