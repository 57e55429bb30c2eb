import numpy as np
import polars as pl
import pytest

from oddsmith import TAN, DataError, NaiveBayes
from oddsmith.classifiers.to_network import to_network


@pytest.mark.parametrize(
    "model",
    [NaiveBayes(numeric="bins", smoothing=0.1), TAN(), TAN(bins="mdl", backoff=5.0)],
    ids=repr,
)
def test_the_network_answers_as_the_classifier_does(model, loans):
    X, y = loans
    network = to_network(model.fit(X, y), "Status")
    assert network.variables == ["Status", *X.columns]
    assert network.states("Status") == model.classes_.tolist()
    np.testing.assert_allclose(network.query_rows("Status", X), model.predict_proba(X), atol=1e-12)


def test_what_a_network_cannot_hold_is_refused(loans):
    X, y = loans
    with pytest.raises(DataError, match="numeric='bins'"):
        to_network(NaiveBayes().fit(X, y))
    with pytest.raises(DataError, match="missing='ignore'"):
        to_network(TAN(missing="informative").fit(X, y))
    with pytest.raises(DataError, match="already named 'Age'"):
        to_network(TAN().fit(X, y), "Age")
    with pytest.raises(DataError, match="dates in 'day'"):
        to_network(TAN().fit(X.with_columns(day=pl.col("Age").cast(pl.Date)), y))
