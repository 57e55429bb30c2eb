import numpy as np
import pytest

from oddsmith import DensityClassifier, Mixture, ModelAverage, NaiveBayes, SubclassNaiveBayes
from tests.mixtures.samples import mixed
from tests.support import assert_golden

MEMBERS = [DensityClassifier(), SubclassNaiveBayes(2), NaiveBayes(numeric="mixture")]


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("mixture", Mixture(2)),
        ("mixture-laplace", Mixture(2, numeric="laplace")),
        ("average", ModelAverage(MEMBERS)),
    ],
)
def test_released_files_still_load(name, model):
    X, states = mixed(90)

    def probe(fitted):
        members = getattr(fitted, "classifiers_", [])
        return np.hstack([each.predict_proba(X[:6]) for each in (fitted, *members)])

    assert_golden(name, lambda: model.fit(X, states % 2), probe)
