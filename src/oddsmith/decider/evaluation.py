"""How a policy fared on labelled rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import FloatArray, IntArray
from oddsmith.decider.certificate import Certificate, CostRange, certify
from oddsmith.decider.holdout import Labelled
from oddsmith.decider.policy import NO_ACTION, Choices, Policy

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Evaluation:
    """Costs are means by row. With weights or a prevalence correction, every mean is weighted."""

    certificate: Certificate
    error: float
    log_loss: float
    calibration_error: float  # the mean gap between forecast and observed frequency
    cost: float
    forecast_cost: float  # what the model expected its actions to cost
    single_action_costs: dict[Any, float]  # of taking one action for everyone
    outcomes: dict[Any, dict[Any, int]]  # rows by action, then by true class
    uncosted_rows: int  # these got no action, and were charged the greatest cost

    @property
    def best_single_action(self) -> Any:
        return min(self.single_action_costs, key=self.single_action_costs.__getitem__)


@dataclass(frozen=True)
class Outcomes:
    """The row-by-row record behind an `Evaluation`."""

    policy: Policy
    choices: Choices
    states: IntArray
    cost_range: CostRange
    weights: FloatArray | None
    groups: IntArray | None
    by_time: bool

    @classmethod
    def of(
        cls, policy: Policy, rows: Labelled, cost_range: CostRange, classifier: Any = None
    ) -> Outcomes:
        rows = replace(rows, target=rows.target.among(policy.classes))
        weights, states = rows.weights, rows.target.states
        if policy.population_shares is not None:
            by_class = policy.population_shares / np.maximum(rows.class_weights, 1e-300)
            weights = by_class[states] * (1.0 if weights is None else weights)
        choices = policy.choose(rows.frame, classifier)
        return cls(
            policy, choices, states, cost_range, weights, rows.groups, rows.times is not None
        )

    def mean(self, values: Any) -> float:
        return float(np.average(values, weights=self.weights))

    @cached_property
    def action_costs(self) -> FloatArray:
        """(rows, actions): what each action would have cost, or the greatest cost if unknown."""
        costs = self.choices.values[np.arange(len(self.states)), :, self.states]
        return np.where(self.uncosted[:, None], self.cost_range.high, costs)

    @cached_property
    def charges(self) -> FloatArray:
        return np.asarray(self.action_costs[np.arange(len(self.states)), self.choices.actions])

    @cached_property
    def uncosted(self) -> Any:
        return self.choices.actions == NO_ACTION

    @cached_property
    def wrong(self) -> FloatArray:
        return np.asarray(self.choices.proba.argmax(axis=1) != self.states, dtype=np.float64)

    @property
    def log_loss(self) -> float:
        given = self.choices.proba[np.arange(len(self.states)), self.states]
        return self.mean(-np.log(np.maximum(given, 1e-15)))

    def calibration(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Mean forecast, observed frequency and share of the rows, in bins of equal size.

        The forecast is of the rarer of two classes, or of each row's most probable class of more.
        """
        proba = self.choices.proba
        focus = self.policy.fitted_shares.argmin() if proba.shape[1] == 2 else proba.argmax(axis=1)
        forecast = proba[np.arange(len(proba)), focus]
        n_bins = int(np.clip(len(forecast) // 20, 1, _CALIBRATION_BINS))
        bins = np.searchsorted(np.quantile(forecast, np.arange(1, n_bins) / n_bins), forecast)
        weights = np.ones(len(bins)) if self.weights is None else self.weights
        totals = np.bincount(bins, weights)
        filled = totals > 0
        forecasts = np.bincount(bins, weights * forecast)[filled] / totals[filled]
        observed = np.bincount(bins, weights * (self.states == focus))[filled] / totals[filled]
        return forecasts, observed, totals[filled] / totals.sum()

    def evaluation(self, confidence: float) -> Evaluation:
        certificate = certify(
            self.wrong,
            self.charges,
            self.cost_range,
            confidence,
            weights=self.weights,
            groups=self.groups,
            void_because=self._void_because(),
        )
        forecasts, observed, shares = self.calibration()
        expected = np.where(self.uncosted, self.cost_range.high, self.choices.expected.min(axis=1))
        actions, classes = self.policy.costs.actions, self.policy.classes.tolist()
        counts = (
            np.bincount(
                self.states[self.choices.actions == action], minlength=len(classes)
            ).tolist()
            for action in range(len(actions))
        )
        return Evaluation(
            certificate=certificate,
            error=self.mean(self.wrong),
            log_loss=self.log_loss,
            calibration_error=float(np.abs(forecasts - observed) @ shares),
            cost=self.mean(self.charges),
            forecast_cost=self.mean(expected),
            single_action_costs=dict(
                zip(actions, map(self.mean, self.action_costs.T), strict=True)
            ),
            outcomes={
                action: dict(zip(classes, row, strict=True))
                for action, row in zip(actions, counts, strict=True)
            },
            uncosted_rows=int(self.uncosted.sum()),
        )

    def _void_because(self) -> str | None:
        if self.by_time:
            return "the rows were split by time, and later rows are not a random draw"
        if self.policy.population_shares is not None:
            return "a prevalence correction says that these rows are not drawn as future ones are"
        if self.weights is not None:
            return "weighted rows are not a plain random draw of future ones"
        return None
