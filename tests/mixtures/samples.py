"""Small tables with a known structure."""

import numpy as np
import polars as pl


def blobs(n_rows=300, n_columns=3, n_clusters=3, gap=4.0, seed=0):
    """Correlated clusters along a diagonal, and each row's cluster."""
    random = np.random.default_rng(seed)
    states = np.arange(n_rows) % n_clusters
    mixing = np.eye(n_columns) + random.normal(0, 0.3, (n_clusters, n_columns, n_columns))
    noise = np.einsum("rc,rcd->rd", random.normal(size=(n_rows, n_columns)), mixing[states])
    return noise + gap * states[:, None], states


def with_holes(X, share=0.15, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def mixed(n_rows=300):
    """Two numbers and a colour, all with holes, and each row's cluster."""
    X, states = blobs(n_rows, 2)
    random = np.random.default_rng(2)
    hues = np.where(random.random(n_rows) < 0.8, states, random.integers(4, size=n_rows))
    colour = [["red", "green", "blue", None][hue] for hue in hues]
    a, b = with_holes(X).T
    return pl.DataFrame({"a": a, "colour": colour, "b": b}), states
