"""Trees beside scikit-learn, LightGBM and Weka's recorded errors.

Run as `python -m benchmarks.trees [fit] [lightgbm] [accuracy] [nbtree]`. The last two
need the public tables: set ODDSMITH_DATA to their folder.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import race, seconds
from oddsmith import NBTree, TreeClassifier
from tests.trees import tables

ROWS, COLUMNS, DEPTH = 500_000, 30, 12
WEKA_SPLICE_SECONDS = 100


def data():
    X, y = make_classification(ROWS + 100_000, COLUMNS, n_informative=10, random_state=0)
    X = np.ascontiguousarray(X)
    return X[:ROWS], y[:ROWS], X[ROWS:], y[ROWS:]


def ours():
    return TreeClassifier(max_depth=DEPTH, pruning=None)


def check_accuracy(own, theirs):
    print(f"held-out accuracy: ours {own:.2%}, peer {theirs:.2%}")
    assert own > theirs - 0.005


def fit():
    X, y, X_test, y_test = data()
    tree, peer = ours(), DecisionTreeClassifier(max_depth=DEPTH, random_state=0)
    race("fit, against scikit-learn", lambda: tree.fit(X, y), lambda: peer.fit(X, y), 40, repeats=1)
    check_accuracy(tree.score(X_test, y_test), peer.score(X_test, y_test))
    for method in ("predict", "predict_proba"):
        own, theirs = getattr(tree, method), getattr(peer, method)
        race(f"{method}, against scikit-learn", partial(own, X), partial(theirs, X), 1, repeats=5)


def lightgbm():
    from lightgbm import LGBMClassifier

    X, y, X_test, y_test = data()
    tree = ours().fit(X, y)
    peer = LGBMClassifier(
        n_estimators=1,
        learning_rate=1,
        max_depth=DEPTH,
        num_leaves=2**DEPTH,
        min_child_samples=1,
        verbose=-1,
    ).fit(X, y)
    check_accuracy(tree.score(X_test, y_test), peer.score(X_test, y_test))
    race("fit, against one LightGBM tree", lambda: tree.fit(X, y), lambda: peer.fit(X, y), 2)


def accuracy():
    folder = Path(os.environ["ODDSMITH_DATA"])
    models = NBTree(), TreeClassifier(pruning="mdl"), TreeClassifier()
    print(f"{'error %, ours and Weka':<24}{'NBTree':>16}{'MDL, J48':>16}{'REP, REPTree':>16}")
    rows = []
    for name, theirs in tables.WEKA.items():
        X, y = tables.read(folder, name)
        errors = [tables.ten_fold_error(model, X, y) for model in models]
        rows.append(np.array([errors, theirs], dtype=float).T)
        print(f"{name:<24}" + "".join(f"{error:8.2f}" for error in rows[-1].flat), flush=True)
    both = np.where(np.isnan(rows).any(axis=2, keepdims=True), np.nan, rows)
    print(f"{'mean':<24}" + "".join(f"{error:8.2f}" for error in np.nanmean(both, axis=0).flat))
    adult = (f"{tables.adult_error(model, folder):8.2f}{'':8}" for model in models)
    print(f"{'adult':<24}" + "".join(adult))


def nbtree():
    X, y = tables.read(Path(os.environ["ODDSMITH_DATA"]), "splice")
    model = NBTree().fit(X, y)
    taken = seconds(lambda: model.fit(X, y))
    print(
        f"NBTree on splice: {taken:.2f} s, against over {WEKA_SPLICE_SECONDS} s recorded for Weka"
    )


PARTS = {part.__name__: part for part in (fit, lightgbm, accuracy, nbtree)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
