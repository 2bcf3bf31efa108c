"""`compress` on other libraries' models and on functions, which get rows like the user's."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import torch
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import rankstream


def quickly(model, data, **options):
    return rankstream.compress(model, data, effort="quick", max_bytes=20_000, **options)


@pytest.fixture
def typed():
    random, rows = np.random.default_rng(0), 500
    return pd.DataFrame(
        {
            "x": random.normal(size=rows).astype(np.float32),
            "count": random.integers(5, size=rows).astype(np.int16),
            "maybe": pd.array(random.choice(np.array([1, 2, None]), rows), "Int64"),
            "flag": random.random(rows) < 0.5,
            "grade": pd.Categorical(random.choice(list("cab"), rows), list("cabz"), ordered=True),
            "town": pd.Series(random.choice(["Ulm", "Graz"], rows), dtype=object).to_numpy(),
            "day": pd.date_range("2020-01-01", periods=rows, tz="Europe/Oslo"),
        },
        index=np.arange(rows)[::-1] * 2,
    )


CONTAINERS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "dict": lambda frame: {name: frame[name].to_numpy() for name in ("x", "count", "town")},
    "records": lambda frame: frame[["x", "count", "town"]].to_dict("records"),
    "structured": lambda frame: frame[["x", "count"]].to_records(index=False),
}


def types_of(rows):
    if isinstance(rows, dict):
        return {name: column.dtype for name, column in rows.items()}
    if isinstance(rows, list):
        return {name: type(cell) for name, cell in rows[0].items()}
    if isinstance(rows, pd.DataFrame):
        return rows.dtypes.to_dict()
    return rows.dtype if isinstance(rows, np.ndarray) else rows.schema


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_original_gets_the_kind_and_the_types_of_the_data(typed, container):
    data, sizes = CONTAINERS[container](typed), []

    def original(rows):
        assert type(rows) is type(data)
        assert types_of(rows) == types_of(data)
        columns = pd.DataFrame(rows) if isinstance(rows, list) else rows
        sizes.append(len(columns["x"]))
        return np.tanh(np.asarray(columns["x"])) * np.asarray(columns["count"])

    small = quickly(original, data)
    assert small.error < 0.2
    assert len(sizes) < 12
    np.testing.assert_allclose(small.predict(data), original(data), atol=0.8)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.uint8).reshape(-1, 2, 3),
        lambda x: x[:, 0].copy(),
        lambda x: pd.Series(x[:, 0], name="x"),
        lambda x: x.tolist(),
        lambda x: torch.tensor(x, dtype=torch.float32),
        lambda x: scipy.sparse.csc_matrix(x.astype(np.float32)),
    ],
    ids=["images", "vector", "series", "lists", "tensor", "sparse"],
)
def test_arrays_of_every_kind(convert):
    data = convert(np.random.default_rng(1).integers(9, size=(400, 6)).astype(float))

    def original(rows):
        assert (type(rows), np.shape(rows)[1:]) == (type(data), np.shape(data)[1:])
        assert getattr(rows, "dtype", None) == getattr(data, "dtype", None)
        cells = rows.toarray() if scipy.sparse.issparse(rows) else np.asarray(rows, float)
        return abs(cells.reshape(len(cells), -1)[:, 0] - 4)

    np.testing.assert_allclose(quickly(original, data).predict(data), original(data), atol=0.1)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 2**60], [0.5, 2.5, 7.0]])
def test_a_pipeline_keeps_its_classes_and_is_scored_beside_the_result(typed, labels):
    score = typed["x"] + (typed["town"] == "Ulm")
    y = np.array(labels)[pd.qcut(score, len(labels), labels=False)]
    codes = make_column_transformer((OneHotEncoder(), ["town", "grade"]), ("passthrough", ["x"]))
    model = make_pipeline(codes, LogisticRegression())
    if isinstance(labels[0], float):
        model.fit(typed, np.searchsorted(labels, y))[-1].classes_ = np.array(labels)
    else:
        model.fit(typed, y)
    small = quickly(model, typed, test=(typed, y))
    assert small.classes.tolist() == labels
    assert small.classes.dtype.kind == y.dtype.kind
    np.testing.assert_allclose(small.predict_proba(typed), model.predict_proba(typed), atol=0.04)
    assert small.original_test["accuracy"] == pytest.approx(np.mean(model.predict(typed) == y))
    assert small.original_bytes > 1000


def test_labels_alone_several_labels_and_several_numbers(blobs):
    x, y = blobs
    names = np.array(["a", "b", "c"])[y]
    machine = LinearSVC().fit(x, names)
    assert np.mean(quickly(machine, x).predict(x) == machine.predict(x)) > 0.93
    several = MultiOutputClassifier(LogisticRegression()).fit(x, x[:, :2] > 0)
    small = quickly(several, x)
    assert small.task == "multilabel"
    assert np.mean(small.predict(x) == several.predict(x)) > 0.97
    both = quickly(lambda rows: pd.DataFrame({"sum": rows.sum(axis=1), "first": rows[:, 0]}), x)
    assert both.export("m.c")["outputs"] == ["sum", "first"]
    assert both.error < 0.5


def test_a_pipeline_on_texts():
    random = np.random.default_rng(2)
    words = [f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "lmn"]
    texts = [" ".join(random.choice(words, 6)) for _ in range(900)]
    y = [sum(word in words[:25] for word in text.split()) > 2 for text in texts]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(texts, y)
    small = quickly(model, texts[:700])
    assert np.mean(small.predict(texts[700:]) == model.predict(texts[700:])) > 0.97


def test_a_models_own_monotone_constraints_are_kept(blobs):
    frame = pd.DataFrame(blobs[0]).add_prefix("x")
    y = frame["x0"] * (2 + frame["x2"]) - frame["x1"]
    model = HistGradientBoostingRegressor(monotonic_cst={"x0": 1, "x1": -1}).fit(frame, y)
    small = quickly(model, frame)
    for name, sign in ("x0", 1), ("x1", -1):
        sweep = [small.predict(frame.assign(**{name: x})) for x in np.linspace(-3, 3, 150)]
        assert (sign * np.diff(sweep, axis=0) >= 0).all()
        assert (sign * (sweep[-1] - sweep[0]) > 1).all()


@pytest.mark.parametrize(
    ("signs", "given"),
    [({"0": 1}, {}), ([0, 0, 1], {"decreasing": "1"})],
    ids=["digits are a name", "beside the user's"],
)
def test_constraints_reach_the_right_column_through_a_search(blobs, signs, given):
    frame = pd.DataFrame(blobs[0][:, :3], columns=["2", "1", "0"])
    y = frame["0"] - frame["1"] + abs(frame["2"]) + np.sin(5 * frame["0"])
    trees = HistGradientBoostingRegressor(monotonic_cst=signs, max_iter=30)
    small = quickly(GridSearchCV(trees, {}, cv=2).fit(frame, y), frame, **given)
    sweep = [small.predict(frame.assign(**{"0": x})) for x in np.linspace(-3, 3, 150)]
    assert (np.diff(sweep, axis=0) >= 0).all()
    assert small.rms < 0.25 * y.std()


def test_lone_texts_are_asked_about_as_new_ones_unless_that_shifts_the_answers(blobs):
    frame = pd.DataFrame({"x": blobs[0][:, 0], "key": [f"k{i}" for i in range(240)]})
    recalled = dict(zip(frame["key"], blobs[0][:, 1], strict=True))
    small = quickly(lambda rows: rows["x"] + rows["key"].map(recalled).fillna(0), frame)
    np.testing.assert_allclose(small.predict(frame), frame["x"].clip(-2, 2), atol=0.9)
    assert np.median(abs(small.predict(frame) - frame["x"])) < 0.02
    prices = dict.fromkeys(frame["key"], 5.0)
    for lookup in lambda keys: keys.map(prices).fillna(0), lambda keys: [prices[k] for k in keys]:
        assert quickly(lambda rows, f=lookup: rows["x"] + f(rows["key"]), frame).rms < 0.2


@pytest.mark.parametrize("kind", ["category", "str"])
def test_phrases_stay_whole_for_an_original_that_knows_only_those(kind):
    random = np.random.default_rng(0)
    streets = [
        f"{n} {random.choice(['Oak', 'Elm'])} Park Street" for n in random.integers(400, size=600)
    ]
    frame = pd.DataFrame({"street": pd.Series(streets, dtype=kind), "x": random.normal(size=600)})

    def original(rows):
        assert set(rows["street"]) <= set(streets)
        return rows["x"]

    assert quickly(original, frame).rms < 0.1


def test_a_label_that_comes_late_and_a_function_that_changes_its_argument():
    x = np.sort(np.random.default_rng(0).normal(size=(1500, 1)), axis=0)
    late = quickly(lambda rows: np.where(rows[:, 0] > 1.5, "high", "low"), x)
    assert late.predict([[0], [2.5]]).tolist() == ["low", "high"]
    test = x.copy()
    small = quickly(lambda rows: np.multiply(rows, 2, out=rows), x, test=(test, 2 * x))
    assert (test == x).all()
    assert small.test["r2"] > 0.99


def noisy(rows):
    return rows[:, 0] + np.random.default_rng().normal(size=len(rows))


@pytest.mark.parametrize(
    ("original", "said"),
    [
        (lambda x: x["age"], "raised IndexError on a ndarray of 240 rows"),
        (lambda x: np.where(x[:, 0] > 2, np.nan, 1), r"X, row \d+: the original answers NaN"),
        (lambda x: [None] * len(x), "answers NaN"),
        (lambda x: x.sum(), r"shape \(\) for 240 rows"),
        (lambda x: x[:, :2].T, r"shape \(2, 240\) for 240 rows"),
        (lambda x: x[:, : 1 + len(x) % 2 + (len(x) < 240)], "gave the shape"),
        (noisy, "answers the same row differently"),
        (lambda x: x[:, 0] - x[:, 0].mean(), "answers the same row differently"),
    ],
)
def test_an_original_that_misbehaves_gets_a_clear_error(blobs, original, said):
    with pytest.raises(rankstream.InputError, match=said):
        quickly(original, blobs[0])


def test_mixed_rows_without_an_answer_are_left_out(blobs):
    x = np.sort(blobs[0][:, :2], axis=1)
    with (
        pytest.warns(rankstream.DataWarning, match="no finite answer"),
        np.errstate(invalid="ignore"),
    ):
        small = quickly(lambda rows: np.sqrt(rows[:, 1] - rows[:, 0]), x)
    assert small.rms < 0.1
    with pytest.raises(TypeError, match="cannot be compressed"):
        quickly(3, x)
