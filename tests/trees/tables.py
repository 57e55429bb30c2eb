"""The public tables on which Weka 3.6.14 was measured, and its errors there in percent."""

import json

import numpy as np
import polars as pl

WEKA = {  # NBTree, J48, REPTree
    "breast-cancer": (31.47, 24.48, 32.52),
    "credit-g": (25.40, 28.30, 28.00),
    "diabetes": (25.39, 26.95, 25.26),
    "hypothyroid": (0.45, 0.42, 0.45),
    "kr-vs-kp": (1.28, 0.56, 1.13),
    "mushroom": (0.00, 0.00, 0.00),
    "segment": (4.68, 3.42, 4.16),
    "soybean": (7.17, 7.61, 13.76),
    "splice": (None, 5.58, 7.71),
    "vote": (4.60, 3.68, 3.91),
}
ADULT_TRAINING_ROWS = 32_561


def read(data_dir, name):
    folder = data_dir / "tables"
    path = next(folder.glob(f"{name}.csv*"))
    about = json.loads((folder / "index.json").read_text())[path.name]
    kinds = dict.fromkeys([*about["categorical"], about["target"]], pl.String)
    table = pl.read_csv(path, schema_overrides=kinds | dict.fromkeys(about["numeric"], pl.Float64))
    return table.drop(about["target"]), table[about["target"]]


def ten_fold_error(model, X, y):
    """In percent, with row i in fold i mod 10."""
    mistakes = 0
    for fold in range(10):
        held = np.arange(len(y)) % 10 == fold
        model.fit(X.filter(~held), y.filter(~held))
        mistakes += np.sum(model.predict(X.filter(held)) != y.filter(held).to_numpy())
    return 100 * mistakes / len(y)


def adult_error(model, data_dir):
    """In percent, on the official split without its incomplete rows."""
    X, y = read(data_dir, "adult")
    complete = X.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    training = np.arange(len(y)) < ADULT_TRAINING_ROWS
    model.fit(X.filter(complete & training), y.filter(complete & training))
    return 100 * (1 - model.score(X.filter(complete & ~training), y.filter(complete & ~training)))
