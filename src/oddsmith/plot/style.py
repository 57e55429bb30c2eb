"""What all charts share: colours, plain axes, and keeping the user's text as text."""

import math
import re
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#7F7F7F", "#B8A900")
INK = "#222222"
FAINT = "#BBBBBB"
GREY = "#777777"
TIMES, MINUS = "\N{MULTIPLICATION SIGN}", "\N{MINUS SIGN}"

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FACTOR_STEPS = (1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt  # picks a backend, which callers with axes do not need

        _, ax = plt.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, most: int = 40) -> str:
    """The user's text, shortened, with nothing left that matplotlib would read as maths."""
    shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))
    shown = shown if len(shown) <= most else shown[: most - 1] + "…"
    # A legend drops a label that starts with an underscore.
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def factor_text(log_factor: float) -> str:
    """A change of odds, as a multiplier of about two digits."""
    if abs(log_factor) > math.log(20_000):
        power = str(round(log_factor / math.log(10))).translate(_RAISED)
        return f"{TIMES}10{power}"
    factor = math.exp(log_factor)
    return f"{TIMES}{float(f'{factor:.3g}' if 1 < factor < 1.1 else f'{factor:.2g}'):,g}"


def factor_ticks(axis: Axis, low: float, high: float) -> None:
    """Label an axis of log-odds with round multipliers."""
    span = max(high, 0) - min(low, 0)
    step = next((step for step in _FACTOR_STEPS if span / math.log(step) <= 5), None)
    gap = math.log(step) if step else math.ceil(span / 4 / math.log(10)) * math.log(10)
    ticks = [gap * n for n in range(math.ceil(low / gap), math.floor(high / gap) + 1)]
    axis.set_ticks(ticks, [factor_text(tick) for tick in ticks])


def label_bars(ax: Axes, labels: Sequence[str]) -> None:
    """Name horizontal bars that are drawn at 0, 1, 2 and so on, from the top down."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def legend_above(ax: Axes, columns: int = 1) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        borderaxespad=0,
        handlelength=1.4,
        columnspacing=1.2,
        labelspacing=0.25,
    )


def number_text(value: float, _position: object = None) -> str:
    """A tick with thousands marked, and no offset for the reader to add."""
    return (MINUS if value < 0 else "") + f"{abs(value):,.10g}"
