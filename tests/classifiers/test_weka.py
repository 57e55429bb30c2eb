"""Mean error over ten public tables, against Weka 3.6.14's with the same folds and MDL bins."""

import numpy as np
import pytest

from benchmarks import public_tables
from oddsmith import AODE, TAN, NaiveBayes

WEKA = {
    "breast-cancer": (26.57, 30.77, 26.57),
    "credit-g": (25.50, 27.50, 24.30),
    "diabetes": (25.26, 23.31, 23.83),
    "hypothyroid": (1.75, 1.03, 1.48),
    "kr-vs-kp": (11.92, 7.88, 8.45),
    "mushroom": (4.15, 0.00, 0.05),
    "segment": (8.87, 4.72, 4.89),
    "soybean": (7.03, 5.12, 6.59),
    "splice": (4.67, 5.02, 3.98),
    "vote": (9.66, 5.98, 5.52),
}
MODELS = [NaiveBayes(numeric="bins", bins="mdl"), TAN(bins="mdl"), AODE(bins="mdl")]


def percent_wrong(model, X, y):
    folds = [np.arange(len(y)) % 10 == fold for fold in range(10)]
    wrong = sum((model.fit(X[~out], y[~out]).predict(X[out]) != y[out]).sum() for out in folds)
    return 100 * wrong / len(y)


@pytest.mark.filterwarnings("ignore::oddsmith.OddsmithWarning")
@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize("column", range(3), ids=["NaiveBayes", "TAN", "AODE"])
def test_mean_error_is_within_half_a_point_of_weka(column):
    ours = np.mean([percent_wrong(MODELS[column], *public_tables.load(name)) for name in WEKA])
    theirs = np.mean([errors[column] for errors in WEKA.values()])
    print(f"ours {ours:.2f}, Weka {theirs:.2f}")
    assert ours <= theirs + 0.5
