"""Columns that tell the time, and so say nothing of the states."""

import numpy as np

from oddsmith.data.frame import Frame
from oddsmith.sequences.spans import Span

_FEWEST_TICKS = 10
_JUDGED_ROWS = 4096


def is_clock(frame: Frame, position: int, span: Span) -> bool:
    """Whether the column holds dates, or moves by the same amount at each step."""
    if frame.kind(position) != "number":
        return frame.kind(position) == "date"
    values = frame.numbers(position)[:_JUDGED_ROWS].astype(np.float64)
    later = span.beginnings[1:]
    with np.errstate(all="ignore"):  # infinite cells get their own error
        ticks = np.delete(np.diff(values), later[later < len(values)] - 1)
        return len(ticks) >= _FEWEST_TICKS and bool(np.allclose(ticks / ticks[0], 1))
