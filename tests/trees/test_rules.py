import datetime
import math

import numpy as np
import polars as pl
import pytest

from oddsmith import Costs, TreeClassifier, TreeRegressor
from oddsmith.trees import coding


def test_rules_use_the_users_names_and_merge_tests_on_a_column():
    X = pl.DataFrame({"Age": [20, 30, 30, 41, 41, 41, None, 60, 60, 60, 60, 60]})
    y = ["no"] * 3 + ["yes"] * 4 + ["no"] * 5
    assert TreeClassifier(shrinkage=0).fit(X, y).rules().splitlines() == [
        "if Age <= 35.5 then no (100%, 3 rows)",
        "if 35.5 < Age <= 50.5 (or missing) then yes (100%, 4 rows)",
        "if Age > 50.5 then no (100%, 5 rows)",
    ]


@pytest.mark.parametrize(
    ("cells", "tests"),
    [
        (["a", "b", "c", "d"], {"x is in {a, b}", "x is in {c, d}"}),
        (["a", "a", "b", None], {"x is a", "x is b (or missing)"}),
        (["a", "b", None, None], {"x is not missing", "x is missing"}),
        ([1.0, 2.0, None, None], {"x is not missing", "x is missing"}),
        ([1.7e9, 1.7e9, 1.7e9 + 1, 1.7e9 + 1], {"x <= 1700000000.5", "x > 1700000000.5"}),
        (["\x1b[2J\n", "\x1b[2J\n", "b", "b"], {r"x is \x1b[2J\n", "x is b"}),
    ],
)
def test_each_kind_of_test_reads_plainly(cells, tests):
    text = TreeClassifier().fit(pl.DataFrame({"x": cells}), [0, 0, 1, 1]).rules()
    assert {line[3:].split(" then ")[0] for line in text.splitlines()} == tests


def test_dates_read_as_dates():
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(days=n) for n in range(100)]
    y = [day > datetime.date(2024, 2, 10) for day in days]
    text = TreeClassifier(pruning=None).fit(pl.DataFrame({"Day": days}), y).rules()
    assert text.startswith("if Day <= 2024-02-10 then false")


def test_leaves_name_actions_and_means():
    costs = Costs({"ask": {"a": 1, "b": 1}, "say a": {"a": 0, "b": 9}, "say b": {"a": 9, "b": 0}})
    model = TreeClassifier(costs=costs).fit([[0]] * 5, list("aabbb"))
    assert model.rules() == "always ask (60% b, 5 rows)"
    assert TreeRegressor().fit([[0], [0], [1]], [1, 2, 7]).rules().splitlines() == [
        "if x0 <= 0.5 then 1.5 (2 rows)",
        "if x0 > 0.5 then 7 (1 row)",
    ]


def test_description_length_counts_the_code():
    X = pl.DataFrame({"colour": list("abcabc"), "n": [2, 2, 2, 3, 3, 3]})
    stump = 3 + 1 + 2 + 1  # the shape, the column, two labels, and the side for missing
    by_levels, by_number = (TreeClassifier().fit(X, y) for y in ([0, 1, 1] * 2, [0] * 3 + [1] * 3))
    assert by_levels.description_length() == pytest.approx((stump + 3) * math.log(2))
    two, three = 1 + (1 + 3) + (1 + 1), 1 + (1 + 5) + (1 + 1)  # flag, digits, exponent
    assert by_number.description_length() == pytest.approx((stump + two + three) * math.log(2))


def test_the_code_for_numbers_obeys_krafts_inequality():
    numbers = {float(f"{digits}e{power}") for digits in range(-999, 1000) for power in range(-6, 7)}
    assert sum(2.0 ** -coding.number_bits(number) for number in numbers) <= 0.5
    assert coding.number_bits(np.pi) == coding.number_bits(np.inf) == 65
