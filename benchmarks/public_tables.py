"""The public tables, as the accuracy benchmarks use them. ODDSMITH_DATA names their folder."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd


def _folder():
    return Path(os.environ["ODDSMITH_DATA"]) / "tables"


def _index():
    files = json.loads((_folder() / "index.json").read_text())
    return {file.split(".")[0]: (file, about) for file, about in files.items()}


def names():
    return list(_index())


def load(name, most_rows=None):
    """The features and the classes, without the columns that leak or that hold costs."""
    file, about = _index()[name]
    table = pd.read_csv(
        _folder() / file,
        dtype={**dict.fromkeys(about["categorical"], "category"), about["target"]: str},
        keep_default_na=False,
        na_values=[""],
    )
    if most_rows and len(table) > most_rows:
        table = table.sample(most_rows, random_state=0).reset_index(drop=True)
    dropped = [about["target"], *about.get("leaky_columns", []), *about.get("cost_columns", [])]
    return table.drop(columns=dropped), np.asarray(table[about["target"]], dtype=str)
