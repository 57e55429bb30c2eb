"""The classifiers that `fit --model` offers."""

from collections.abc import Callable
from typing import Any

import oddsmith

MODELS: dict[str, Callable[[], Any]] = {
    "auto": lambda: oddsmith.AutoClassifier(),
    "naive-bayes": lambda: oddsmith.NaiveBayes(),
    "naive-bayes-mixture": lambda: oddsmith.NaiveBayes(numeric="mixture"),
    "tan": lambda: oddsmith.TAN(),
    "aode": lambda: oddsmith.AODE(),
    "nbtree": lambda: oddsmith.NBTree(),
    "tree": lambda: oddsmith.TreeClassifier(),
    "density": lambda: oddsmith.DensityClassifier(),
    "subclass": lambda: oddsmith.SubclassNaiveBayes(),
    "average": lambda: oddsmith.ModelAverage(
        [oddsmith.NaiveBayes(), oddsmith.TAN(), oddsmith.AODE()]
    ),
}
