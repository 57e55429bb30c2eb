"""Small seeded tables."""

import numpy as np
import polars as pl


def mixed(n_rows=300, n_classes=2, holes=0.1, seed=0):
    """Two categories and two numbers, which lean on the class and on each other."""
    rng = np.random.default_rng(seed)
    state = rng.integers(0, n_classes, n_rows)
    colour = (state + rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])) % 3
    size = rng.normal(state, 1.0)
    columns = {
        "colour": np.array(["red", "green", "blue"])[colour],
        "size": size,
        "shape": np.where(rng.random(n_rows) < 0.3 + 0.2 * colour, "round", "flat"),
        "age": np.round(40 + 5 * size + rng.normal(0, 8, n_rows)),
    }
    table = pl.DataFrame(columns).with_columns(
        pl.when(pl.Series(rng.random(n_rows) >= holes)).then(pl.col(name)) for name in columns
    )
    return table, np.array([f"c{k:02}" for k in range(n_classes)])[state]


def coded(n_rows=200, n_columns=5, n_classes=3, holes=0.0, seed=0):
    """Levels 0 to 2 as floats, each column leaning on the one before."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, n_classes, n_rows)
    X = rng.integers(0, 3, (n_rows, n_columns)).astype(float)
    for j in range(1, n_columns):
        X[:, j] = np.where(rng.random(n_rows) < 0.5, (X[:, j - 1] + y) % 3, X[:, j])
    return np.where(rng.random(X.shape) < holes, np.nan, X), y
