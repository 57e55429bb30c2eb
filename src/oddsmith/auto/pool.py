"""Weighing the members by their scores on rows that they had not seen."""

import numpy as np
from scipy.optimize import minimize

from oddsmith import vectors
from oddsmith.arrays import FloatArray, IntArray

_RIDGE = 2.0
_INTERCEPT_RIDGE = 5.0


def class_scores(outputs: FloatArray) -> FloatArray:
    """One log-odds becomes a score for each of two classes."""
    return outputs * np.array([-0.5, 0.5]) if outputs.shape[-1] == 1 else outputs


def log_loss(outputs: FloatArray, states: IntArray, weights: FloatArray) -> float:
    given = vectors.softmax(class_scores(outputs))[np.arange(len(states)), states]
    return float(np.average(-np.log(np.maximum(given, 1e-300)), weights=weights))


def fit_pool(
    scores: FloatArray, states: IntArray, weights: FloatArray, start: FloatArray, offset: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Non-negative weights for (members, rows, outputs) scores, shrunk toward `start`; and an intercept."""
    n_members, n_rows, n_outputs = scores.shape
    flat, rows = scores.reshape(n_members, -1), np.arange(n_rows)
    centre = np.concatenate([start, np.zeros(n_outputs)])
    ridge = np.concatenate([np.full(n_members, _RIDGE), np.full(n_outputs, _INTERCEPT_RIDGE)])

    def loss_and_gradient(point: FloatArray) -> tuple[float, FloatArray]:
        pooled = (point[:n_members] @ flat).reshape(n_rows, n_outputs) + (
            offset + point[n_members:]
        )
        residuals = vectors.softmax(class_scores(pooled))
        loss = -weights @ np.log(np.maximum(residuals[rows, states], 1e-300))
        residuals[rows, states] -= 1
        residuals = residuals[:, -n_outputs:] * weights[:, None]
        gradient = np.concatenate([flat @ residuals.ravel(), residuals.sum(axis=0)])
        gap = point - centre
        return loss + ridge @ gap**2 / 2, gradient + ridge * gap

    bounds = [(0, None)] * n_members + [(None, None)] * n_outputs
    found = minimize(
        loss_and_gradient,
        centre,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-6, "maxiter": 60},
    )
    return found.x[:n_members], found.x[n_members:]
