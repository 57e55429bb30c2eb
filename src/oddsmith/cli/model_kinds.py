"""What to say when a command is given a model of the wrong kind."""

from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, is_classifier

_IN_PYTHON = "Use it in Python, with oddsmith.load."
_DECODE = "Use it with 'oddsmith sequence decode'."
# By name, so that a command need not import every kind of model.
_KINDS = {
    "HMM": ("an HMM", _DECODE),
    "MarkovChain": ("a Markov chain", _DECODE),
    "CRF": ("a CRF", "Use it with 'oddsmith tagger tag'."),
    "BayesianNetwork": ("a Bayesian network", "Use it with 'oddsmith network query'."),
    "DynamicNetwork": ("a dynamic network", _IN_PYTHON),
    "TreeRegressor": ("a regression tree", _IN_PYTHON),
    "Mixture": (
        "a mixture",
        f"{_IN_PYTHON} 'oddsmith cluster' and 'oddsmith impute' fit their own to a table.",
    ),
}


def wrong_kind(path: Path, model: Any, wanted: str) -> str:
    """The message that says what the file holds, and what takes it."""
    name = type(model).__name__
    if name in _KINDS:
        held, remedy = _KINDS[name]
    elif (
        isinstance(model, BaseEstimator)
        and is_classifier(model)
        and hasattr(model, "predict_proba")
    ):
        held, remedy = "a classifier", "Use it with 'oddsmith predict'."
    else:
        held, remedy = f"a model of type {name}", _IN_PYTHON
    return f"{path} holds {held}, not {wanted}. {remedy}"
