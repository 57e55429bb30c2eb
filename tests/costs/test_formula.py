import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith import CostError
from oddsmith.costs.formula import Formula


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x ** 2 + 1e1", 1),
        ("max(x, 1, `loan size`) / abs(-2)", 4),
        ("min(x,2)*class", 10),
        ("2.5e-1*(x - -1)", 1),
    ],
)
def test_arithmetic(text, value):
    assert Formula(text).evaluate({"x": 3.0, "loan size": 8.0, "class": 5.0}) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x.real",
        "x[0]",
        "open('f')",
        "x if x else 1",
        "lambda: 1",
        "'a'",
        "x % 2",
        "1,5",
        "x # 2",
        "min(x)",
        "1j",
        "-" * 150 + "1",
        "1" * 3000,
        "(" * 900,
    ],
)
def test_all_else_is_refused(text):
    with pytest.raises(CostError):
        Formula(text)


def test_a_missing_cell_is_never_hidden():
    assert np.isnan(Formula("x ** 0").evaluate({"x": np.array([np.nan])})).all()


@settings(max_examples=300)
@given(st.text("x1e.`()*/+-, _[]'\\\n\0min", max_size=12))
def test_any_text_parses_or_gets_a_clear_error(text):
    try:
        formula = Formula(text)
    except CostError:
        return
    assert np.shape(formula.evaluate(dict.fromkeys(formula.columns, 2.0))) == ()


FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "2", "3", "0.5", "(-1)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({}+{})",
                "({}-{})",
                "({}*{})",
                "({}/{})",
                "({}**{})",
                "min({},{})",
                "max({},{})",
                "abs({})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(FORMULAS)
def test_bounds_hold_every_value(text):
    formula = Formula(text)
    x, y = np.meshgrid(np.linspace(-2, 3, 21), np.linspace(0, 4, 17))
    values = np.atleast_1d(formula.evaluate({"x": x, "y": y}))
    values = values[np.isfinite(values)]
    low, high = formula.bounds({"x": (-2, 3), "y": (0, 4)})
    slack = 1e-12 * np.abs(values)
    assert ((low <= values + slack) & (values - slack <= high)).all()


def test_a_thousands_separator_is_not_taken_for_another_argument():
    with pytest.raises(CostError, match="5,000 could be one number or two"):
        Formula("min(0.6 * x, 5,000)")
    for text in ("min(x*2,500)", "min(x*2, 500, 600)"):
        assert Formula(text).evaluate({"x": 300.0}) == 500
