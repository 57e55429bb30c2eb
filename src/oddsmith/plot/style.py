"""What all charts share: colours, plain axes, and keeping the user's text as text."""

import re

from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#7F7F7F", "#B8A900")
INK = "#222222"
FAINT = "#BBBBBB"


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
