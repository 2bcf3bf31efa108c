"""Cells with a unit or a bound are numbers, and eight digits can be a date."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rankstream import InputError
from tests.python.values.small_tables import ROWS, U, V, fit, in_each_form, lines, table, train

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")

AMOUNT = (50 + 15 * U).round(1)
QUANTITIES = {
    "unit": ([f"{x} kg" for x in AMOUNT], AMOUNT),
    "close unit": ([f"{x}mm" for x in AMOUNT], AMOUNT),
    "degrees": ([f"{x} °C" for x in AMOUNT], AMOUNT),
    "floor": (["<42" if x < 42 else str(x) for x in AMOUNT], AMOUNT.clip(42)),
    "both ends": (
        ["< 40" if x < 40 else ">=65" if x >= 65 else str(x) for x in AMOUNT],
        AMOUNT.clip(40, 65),
    ),
}


@in_each_form
@pytest.mark.parametrize("kind", QUANTITIES)
def test_cells_with_a_unit_or_a_bound_are_their_numbers(learn, form, kind):
    cells, numbers = QUANTITIES[kind]
    model = learn(data := table(form, q=cells, v=V, y=numbers / 10 + V))
    assert_allclose(model(data), model({"q": numbers, "v": V}), atol=1e-4)
    assert model.score(data) > 0.95
    model = learn(data := table(form, x=numbers / 10, v=V, q=cells))
    assert model.task == "regress"
    assert min(model.score(data), model.score({"x": numbers / 10, "v": V}, numbers)) > 0.95


def test_a_cell_in_another_unit_is_not_taken_for_the_unit_of_training():
    model = train(table(q=QUANTITIES["unit"][0], v=V, y=AMOUNT))
    assert_allclose(model(lines("q,v", "50 kg,0")), 50, atol=2)
    with pytest.raises(InputError, match="50 lb"):
        model(lines("q,v", "50 lb,0"))


@in_each_form
def test_eight_digits_under_the_name_date_are_a_date(learn, form):
    days = pd.date_range("2022-09-01", periods=ROWS)
    y = np.arange(ROWS) / 50 + (days.day_of_week == 2) * (learn is fit)
    model = learn(data := table(form, date=days.strftime("%Y%m%d").astype(int), y=y))
    assert model.score(data) > 0.99
    assert_allclose(model({"date": days}), model(data), atol=1e-4)


def test_one_level_that_starts_like_a_quantity_makes_its_column_text():
    model = train(table(bag=["1 and 2", *"3456789"] * (ROWS // 8), y=U))
    assert "bag=1 and 2" in model.export("m.c")["inputs"]


def test_a_suffix_on_only_some_cells_is_never_dropped():
    flats = [f"{k % 30 + 1}{'A' if k % 120 >= 30 else ''}" for k in range(ROWS)]
    annex = [flat.endswith("A") for flat in flats]
    for suffix in "A", "+":
        cells = [flat.replace("A", suffix) for flat in flats] * 3
        model = train(table(flat=cells, y=annex * 3))
        assert model.predict({"flat": ["12", f"12{suffix}"]}).tolist() == [False, True]
    with pytest.raises(InputError, match="has a unit that '900' lacks"):
        train(table(u=U, fans=["900", *(f"{k / 2}K" for k in range(1, ROWS))]))


def test_eight_digits_that_are_no_dates_stay_numbers():
    price = 20_210_000 + 5 * np.arange(ROWS)
    assert train(data := table(price=price, y=np.arange(ROWS) / 9)).score(data) > 0.99
