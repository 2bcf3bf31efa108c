"""Rows as dicts take their own way to the model, and must get the answers of a frame."""

import datetime
import warnings
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import rankstream


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "site": random.choice(["north", "Süd", "east", "007"], 1500),
            "plan": random.choice(["basic", "full", None], 1500),
            "months": random.integers(0, 70, 1500),
            "fee": random.gamma(3, 20, 1500),
            "paid": random.random(1500) > 0.4,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(1500) % 400, "D"),
        }
    )


@pytest.fixture(scope="module", params=["fit", "undated fit", "compress", "train"])
def model(request, frame):
    y = frame["fee"] * (frame["site"] == "north") + frame["months"] * frame["plan"].isna()
    y += 20 * frame["paid"] + 3 * frame["since"].dt.day_of_week
    if request.param == "train":
        with pytest.warns(rankstream.DataWarning):
            return rankstream.train(frame, y, epochs=5)
    rows = frame[["site", "plan", "months", "fee"]] if request.param == "undated fit" else frame
    fitted = rankstream.fit(rows, y, effort="quick")
    if request.param == "compress":
        return rankstream.compress(fitted, frame, max_bytes=20_000, effort="quick")
    return fitted


def heard(call, data):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        return call(data), [str(each.message) for each in said]


def test_each_row_alone_gets_its_answer_among_all(model, frame):
    together, _ = heard(model.predict, frame[:60])
    rows = frame[:60].to_dict("records")
    np.testing.assert_allclose([heard(model.predict, row)[0] for row in rows], together, 1e-5, 1e-4)
    for count in 3, 7, 8, 60:
        found, _ = heard(model.predict, rows[:count])
        np.testing.assert_allclose(found, together[:count], 1e-5, 1e-4)


ODD_CELLS = [
    ("site", cell)
    for cell in ("NORTH", " north", "north ", "süd", "", " ", "NA", None, np.nan, 7, 7.0, "west")
] + [
    ("plan", np.str_("full")), ("plan", pd.NA), ("plan", True), ("months", np.int64(3)),
    ("months", 2**40), ("months", "12"), ("months", None), ("fee", Decimal("1.5")),
    ("fee", np.float32(2)), ("fee", 1e9), ("fee", np.nan), ("paid", 1), ("paid", np.False_),
    ("since", "2020-03-04"), ("since", datetime.date(2020, 3, 4)), ("since", pd.NaT),
]  # fmt: skip


@pytest.mark.parametrize(("column", "cell"), ODD_CELLS)
def test_an_odd_cell_is_read_as_in_an_array_and_gets_the_same_warnings(model, frame, column, cell):
    row = frame.iloc[0].to_dict() | {"plan": "basic", column: cell}
    row = {name: own for name, own in row.items() if name in model._metadata["columns"]["names"]}
    expected, said = heard(
        model.predict, {name: np.array([own], object) for name, own in row.items()}
    )
    for order in row, dict(reversed(row.items())):
        found, own = heard(model.predict, order)
        assert found == expected[0]
        assert own == said
    if isinstance(cell, str):
        assert found == heard(model.predict, pd.DataFrame([row]))[0][0]


def test_bad_rows_are_refused_by_name(model, frame):
    row = frame.iloc[0].to_dict()
    with pytest.raises(rankstream.InputError, match=r"row 1, column 'fee'.*infinite"):
        model.predict(row | {"fee": np.inf})
    with pytest.raises(rankstream.InputError, match=r"column 'fee'.*'high' is not a number"):
        model.predict(row | {"fee": "high"})
    with pytest.raises(rankstream.InputError, match=r"lacks 1 column.*'site'"):
        model.predict({name: cell for name, cell in row.items() if name != "site"})
    with pytest.raises(rankstream.InputError, match=r"column 'site'.*no character"):
        model.predict(row | {"site": "\ud800"})
    with pytest.raises(rankstream.InputError, match="differ in length"):
        model.predict(row | {"fee": [1, 2]})


def test_threads_may_share_a_model_from_its_first_row(model, frame, tmp_path):
    model.save(tmp_path / "model")
    fresh, rows = rankstream.load(tmp_path / "model"), frame.dropna()[:200]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fresh.predict, rows.to_dict("records")))
    np.testing.assert_allclose(found, fresh.predict(rows), 1e-5, 1e-4)
