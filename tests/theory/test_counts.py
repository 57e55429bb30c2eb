import math
from itertools import combinations_with_replacement, permutations, product

import pytest

from oddsmith import DataError, theory


def full_trees(features, depth):
    if depth == 0:
        return [False, True]
    return [
        (feature, *children)
        for feature in features
        for children in product(full_trees(features - {feature}, depth - 1), repeat=2)
    ]


def test_reference_values():
    assert math.exp(theory.log_tree_count(4, 2)) == pytest.approx(576)
    assert theory.log_tree_count(20, 5) == pytest.approx(109.6539, abs=5e-5)
    assert math.isfinite(theory.log_tree_count(100_000, 1000))


@pytest.mark.parametrize(("n", "depth"), [(1, 0), (1, 1), (2, 2), (3, 2), (3, 3), (5, 2), (4, 3)])
def test_trees_and_branches_equal_enumeration(n, depth):
    trees = set(full_trees(set(range(n)), depth))
    assert theory.log_tree_count(n, depth) == pytest.approx(math.log(len(trees)))
    branches = list(product(permutations(range(n), depth), product([0, 1], repeat=depth)))
    assert theory.log_branch_count(n, depth) == pytest.approx(math.log(len(branches)))


@pytest.mark.parametrize("grid", [[1], [5], [3, 4], [2, 3, 2]])
def test_boxes_equal_enumeration(grid):
    sides = [combinations_with_replacement(range(size), 2) for size in grid]
    boxes = {frozenset(product(*(range(a, b + 1) for a, b in box))) for box in product(*sides)}
    assert theory.log_box_count(grid) == pytest.approx(math.log(len(boxes | {frozenset()})))


@pytest.mark.parametrize(("n", "n_values"), [(1, 2), (3, 2), (2, 3)])
def test_conjunctions_equal_enumeration(n, n_values):
    rows, tests = list(product(range(n_values), repeat=n)), list(product(range(n), range(n_values)))
    concepts = set()
    for mask in product([False, True], repeat=len(tests)):
        used = [test for test, chosen in zip(tests, mask, strict=True) if chosen]
        concepts.add(tuple(all(row[j] == value for j, value in used) for row in rows))
    assert theory.log_conjunction_count(n, n_values) == pytest.approx(math.log(len(concepts)))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.log_tree_count, (3, 4), "at most 3"),
        (theory.log_tree_count, (5000, 2000), "from 0 to 1,000"),
        (theory.log_branch_count, (0, 0), "n_features"),
        (theory.log_box_count, (10,), "each axis"),
        (theory.log_box_count, ([10, 0],), "Each size"),
        (theory.log_conjunction_count, (3, 1), "n_values"),
    ],
)
def test_bad_arguments(function, arguments, message):
    with pytest.raises(DataError, match=message):
        function(*arguments)
