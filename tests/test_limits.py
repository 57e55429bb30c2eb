"""Limits that docs/limits.md states and no other test reaches, at their real values."""

import numpy as np
import pytest

import oddsmith
from oddsmith import CostError, Costs, ModelFileError, NaiveBayes, TooLargeError


def test_columns():
    with pytest.raises(TooLargeError, match="100,001 columns; the limit is 100,000"):
        NaiveBayes().fit(np.zeros((2, 100_001)), [0, 1])


def test_a_line_of_far_too_many_cells(tmp_path):
    (tmp_path / "wide.csv").write_text("a," * 2_000_000)
    with pytest.raises(TooLargeError, match="line 1 has 2,000,001 columns"):
        oddsmith.read_table(tmp_path / "wide.csv")


def test_classes():
    labels = [f"class {n}" for n in range(2001)] * 3
    with pytest.raises(TooLargeError, match="2,001 classes; the limit is 2,000"):
        NaiveBayes().fit(np.zeros((len(labels), 1)), labels)


def test_a_costs_file(tmp_path):
    (tmp_path / "costs.toml").write_bytes(b"#" * 10_000_001)
    with pytest.raises(CostError, match="at most 10,000,000 bytes"):
        Costs.read(tmp_path / "costs.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [("x = " + "[" * 100_000, "not valid TOML"), ('a."b".' * 5_000 + "a = 1", "32 dotted parts")],
    ids=["arrays", "keys"],
)
def test_a_costs_file_that_nests_without_end(tmp_path, text, message):
    (tmp_path / "costs.toml").write_text(text)
    with pytest.raises(CostError, match=message):
        Costs.read(tmp_path / "costs.toml")


@pytest.mark.parametrize(
    ("formula", "message"),
    [("x" * 2001, "the limit is 2,000"), ("-" * 101 + "x", "more than 100 operations")],
    ids=["length", "depth"],
)
def test_a_formula(formula, message):
    Costs({"act": {"a": formula[1:], "b": 0}})
    with pytest.raises(CostError, match=message):
        Costs({"act": {"a": formula, "b": 0}})


def test_a_model_file_that_claims_a_vast_header(tmp_path):
    (tmp_path / "model.odds").write_bytes((90_000_001).to_bytes(8, "little") + b"{")
    with pytest.raises(ModelFileError, match="not an oddsmith model file"):
        oddsmith.load(tmp_path / "model.odds")
