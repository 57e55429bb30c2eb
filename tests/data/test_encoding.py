import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from oddsmith import DataError, NaiveBayes
from oddsmith.data.encoding import encode
from oddsmith.data.frame import Frame
from oddsmith.data.schema import infer_schema
from tests.samples import mixed


def encoded(X, **options):
    schema = infer_schema(Frame(X), **options)
    return schema, encode(schema, Frame(X)).batch()


CONVERSIONS = {
    "pandas": lambda X: X.to_pandas(),
    "pandas nullable": lambda X: X.to_pandas().convert_dtypes(),
    "pandas on arrow": lambda X: X.to_pandas(use_pyarrow_extension_array=True),
    "pandas objects": lambda X: X.to_pandas().astype(object),
    "pandas categories": lambda X: X.to_pandas().astype({"colour": "category"}),
    "polars categories": lambda X: X.cast({"colour": pl.Categorical}),
    "polars NaN": lambda X: X.with_columns(pl.col("size").fill_null(np.nan)),
    "arrow": lambda X: X.to_arrow(),
    "objects": lambda X: np.array(X.rows(), dtype=object),
    "lists": lambda X: X.rows(),
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_every_kind_of_table_encodes_alike(convert):
    X, _ = mixed()
    _, batch = encoded(convert(X))
    levels = {None: 0, "blue": 1, "green": 2, "red": 3}
    np.testing.assert_array_equal(batch.codes[0], [levels[colour] for colour in X["colour"]])
    np.testing.assert_array_equal(batch.numbers, X.select("size", "age").to_numpy())


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "values", [[0, 1, 2], [1, 5, 253], [-1, 0, 254], [0.5, 2, np.nan], [0, 1, np.nan]]
)
def test_large_arrays_of_codes_encode_as_their_ranks(order, values):
    picks = np.random.default_rng(0).integers(0, 3, (60_001, 3))
    _, batch = encoded(np.array(np.array(values)[picks], order=order), categorical="all")
    ranks = np.where(np.isnan(values), 0, [1, 2, 3])
    np.testing.assert_array_equal(batch.codes.T, ranks[picks])


def test_columns_are_matched_by_name_and_extra_ones_ignored():
    X, y = mixed()
    model = NaiveBayes().fit(X, y)
    shuffled = X.select(
        "age", "shape", pl.lit([1]).alias("extra"), "size", pl.col("colour").alias(" Colour")
    )
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(DataError, match=r"lacks 'colour'.*Did you mean 'color'"):
        model.predict(X.rename({"colour": "color"}))


def test_a_code_is_the_same_level_as_number_or_text():
    model = NaiveBayes(categorical="all").fit(pl.DataFrame({"x": [1, 2, 2, 3]}), list("abba"))
    expected = model.predict_proba(pl.DataFrame({"x": [1, 2]}))
    for cells in ([1.0, 2.0], ["1", "2"], ["1.0", " 2"]):
        np.testing.assert_array_equal(model.predict_proba(pl.DataFrame({"x": cells})), expected)


def test_rare_levels_are_pooled_and_unseen_ones_are_missing():
    X = pl.DataFrame({"town": ["a"] * 5 + ["b"] * 4 + list("cdefg")})
    schema, batch = encoded(X, max_levels=3)
    assert schema.features[0].levels == ("a", "b", "(other)")
    assert batch.codes[0].tolist() == [1] * 5 + [2] * 4 + [3] * 5
    assert encode(schema, Frame(pl.DataFrame({"town": ["z", "g"]}))).codes.tolist() == [[0, 3]]


@pytest.mark.parametrize("table", [pl.DataFrame, pd.DataFrame])
def test_dates_give_a_day_number_and_calendar_parts(table):
    moments = [datetime.datetime(2024, 2, 29, 18), datetime.datetime(1969, 12, 31, 6), None]
    schema, batch = encoded(table({"when": moments}))
    parts = [
        [("", *f.levels)[c] for c in own]
        for f, own in zip(schema.categorical, batch.codes, strict=True)
    ]
    assert parts == [["Feb", "Dec", ""], ["Thu", "Wed", ""], ["18:00", "06:00", ""]]
    np.testing.assert_array_equal(batch.numbers[:, 0], [19782.75, -0.75, np.nan])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "many"], "'size' must hold numbers, but row 2 holds 'many'"),
        ([1.0, np.inf], "'size' holds infinity in row 2"),
    ],
)
def test_a_bad_number_is_named(cells, message):
    model = NaiveBayes().fit(pl.DataFrame({"size": [1.0, 2, 3, 4]}), list("aabb"))
    with pytest.raises(DataError, match=message):
        model.predict(pl.DataFrame({"size": cells}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1.0], [np.inf]], ["a", "b"]), "infinity in row 2"),
        (([[1], [2]], ["a", None]), "missing .* row 2"),
        (([[1], [2]], ["a"]), "2 rows, but y has 1"),
        (([[1], [2]], [0.5, 1.0]), "continuous"),
        (([[1], [2]], ["a", "b"], [1, -1]), "row 2 has -1"),
        ((pd.DataFrame([[1, 2]], columns=["a", "a"]), ["a"]), "More than one column is named 'a'"),
    ],
)
@pytest.mark.filterwarnings("ignore::oddsmith.OddsmithWarning")
def test_bad_training_data_are_named(arguments, message):
    with pytest.raises(DataError, match=message):
        NaiveBayes().fit(*arguments)


DAYS = [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2), None]
LONG_CODES = [2**60, 2**60 + 1, None]


@pytest.mark.parametrize(
    "columns",
    [
        [
            pd.Series(DAYS),
            pd.Series(DAYS, dtype="datetime64[s]"),
            pd.Series(DAYS, dtype="datetime64[ns]"),
            pd.Series(DAYS, dtype="datetime64[ns]").astype("category"),
            pl.Series(DAYS),
            pl.Series(DAYS).cast(pl.String),
        ],
        [pd.Series([0.1, 0.2, None]), pd.Series([0.1, 0.2, None], dtype="f4").astype("category")],
        [pl.Series(LONG_CODES), pd.Series(LONG_CODES, dtype="Int64")],
    ],
    ids=["dates", "fractions", "long codes"],
)
def test_a_level_is_the_same_in_every_type(columns):
    frames = [Frame(column.rename("code").to_frame()) for column in columns]
    schema = infer_schema(frames[0], categorical="all")
    for frame in frames:
        assert encode(schema, frame).codes.tolist() == [[1, 2, 0]]


@pytest.mark.parametrize("library", [pd, pl])
def test_times_of_day_and_durations_are_seconds(library):
    cells = {"at": [datetime.time(1, 1), None], "took": [datetime.timedelta(minutes=2), None]}
    X = pd.DataFrame(cells, dtype=object) if library is pd else pl.DataFrame(cells)
    np.testing.assert_array_equal(encoded(X)[1].numbers, [[3660, 120], [np.nan, np.nan]])


def test_weights_that_would_overflow_are_refused():
    with pytest.raises(DataError, match="too large to add up"):
        NaiveBayes().fit([[0], [1]], [0, 1], sample_weight=[1e308, 1e308])
