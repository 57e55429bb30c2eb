"""Bounds from held-out rows: the two that a certificate uses."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainccinv

from oddsmith.arrays import FloatArray
from oddsmith.errors import DataError
from oddsmith.estimators.options import check_count, check_number, random_generator

_MOST_STAKED = 0.75  # of the capital, so that one bad row cannot take it all


def error_bound(errors: int, n_rows: int, delta: float = 0.05) -> float:
    """Clopper and Pearson's upper bound on an error rate, which fails with probability `delta`."""
    check_number("delta", delta, 0, 1, strict=True)
    check_count("n_rows", n_rows)
    check_count("errors", errors, 0, n_rows)
    return 1.0 if errors == n_rows else float(betainccinv(errors + 1, n_rows - errors, delta))


def mean_bound(
    values: Any, low: float, high: float, delta: float = 0.05, random_state: Any = 0
) -> float:
    """An upper bound on the mean of independent values in [low, high], failing at rate `delta`.

    This is the betting bound of Waudby-Smith and Ramdas (arXiv 2010.09686). A gambler bets, row
    by row, that the mean is below m. If it is not, the capital reaches 1 / delta with probability
    at most delta. The bound is the least m against which it does. The values are shuffled first,
    because sorted ones would void it.
    """
    check_number("delta", delta, 0, 1, strict=True)
    array = _checked_values(values, low, high)
    if low == high:
        return float(high)
    scaled = random_generator(random_state).permutation((array - low) / (high - low))
    stakes = _stakes(scaled, delta)

    def surplus(mean: float) -> float:
        capped = np.minimum(stakes, _MOST_STAKED / max(1 - mean, 1e-12))
        return float(np.log1p(capped * (mean - scaled)).cumsum().max() + np.log(delta))

    if surplus(1.0) <= 0:
        return float(high)
    # Raising a bound keeps it valid, and one below the sample's own mean would only puzzle.
    bound = max(brentq(surplus, 0.0, 1.0, xtol=1e-14), scaled.mean())
    return float(low + (high - low) * bound)


def _stakes(scaled: FloatArray, delta: float) -> FloatArray:
    """Each stake is sized by the variance of the rows before it."""
    seen = np.arange(2, len(scaled) + 2)
    means = (0.5 + scaled.cumsum()) / seen
    variances = (0.25 + ((scaled - means) ** 2).cumsum()) / seen
    earlier = np.concatenate([[0.25], variances[:-1]])
    return np.asarray(np.sqrt(2 * np.log(1 / delta) / (len(scaled) * earlier)))


def _checked_values(values: Any, low: float, high: float) -> FloatArray:
    try:
        array = np.asarray(values, dtype=np.float64)
        has_range = np.isfinite(high - low) and low <= high
    except (TypeError, ValueError):
        raise DataError("values, low and high must be numbers.") from None
    if not has_range:
        raise DataError(f"The range must be finite with low <= high, not [{low}, {high}].")
    if array.ndim != 1 or not len(array):
        raise DataError(f"values must be a list of at least one row, not of shape {array.shape}.")
    inside = (array >= low) & (array <= high)
    if not inside.all():
        row = int(np.argmin(inside))
        raise DataError(f"Row {row + 1} is {array[row]:g}, outside the range [{low:g}, {high:g}].")
    return array
