"""Interval arithmetic, which gives the range of a cost from the ranges of its columns."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Interval: TypeAlias = tuple[float, float]

_EVERYTHING = (-np.inf, np.inf)


def _corners(operation: Callable[..., Any], a: Interval, b: Interval) -> Interval:
    """For an operation that is monotone in each argument."""
    values = operation(np.array(a, dtype=np.float64)[:, None], np.array(b))
    return _EVERYTHING if np.isnan(values).any() else (values.min(), values.max())


def _absolute(a: Interval) -> Interval:
    return max(0.0, a[0], -a[1]), max(-a[0], a[1])


def _divide(a: Interval, b: Interval) -> Interval:
    return _EVERYTHING if b[0] <= 0 <= b[1] else _corners(np.divide, a, b)


def _power(base: Interval, exponent: Interval) -> Interval:
    if base[0] >= 0:
        return _corners(np.power, base, exponent)
    if exponent[0] != exponent[1] or not float(exponent[0]).is_integer():
        return _EVERYTHING
    if exponent[0] < 0 <= base[1]:
        return _EVERYTHING
    return _corners(np.power, base if exponent[0] % 2 else _absolute(base), exponent)


OPERATIONS: dict[str, Callable[..., Interval]] = {
    "+": lambda a, b: _corners(np.add, a, b),
    "-": lambda a, b: _corners(np.subtract, a, b),
    "*": lambda a, b: _corners(np.multiply, a, b),
    "/": _divide,
    "**": _power,
    "min": lambda a, b: _corners(np.minimum, a, b),
    "max": lambda a, b: _corners(np.maximum, a, b),
    "abs": _absolute,
}
