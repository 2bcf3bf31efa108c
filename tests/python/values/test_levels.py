"""Levels, codes and groups stay apart, and a stray spelling finds its own."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.python.values.small_tables import (
    LONG,
    ROWS,
    THIRD,
    U,
    V,
    both,
    exported,
    fit,
    in_each_form,
    onnx_answers,
    table,
    train,
)

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")


@in_each_form
@pytest.mark.parametrize(
    ("levels", "declared"),
    [
        (["TT", "Tt", "tt"], None),
        (["6.1", "6.10", "6.100"], "c"),
        (["01", "1", "001"], "c"),
        ([9_100_000_001, 9_100_000_002, 9_100_000_003], "c"),
        (LONG[:3], "c"),
        (LONG[:3], None),
    ],
    ids=str,
)
def test_levels_stay_apart_in_every_form_and_in_the_export(learn, form, levels, declared):
    effects = np.array([0, 6, 3])
    data = table(form, c=[levels[k] for k in THIRD], u=U, y=effects[THIRD] + U / 10)
    model, new = learn(data, categorical=declared), {"c": levels, "u": [0.0] * 3}
    for other in "frame", "csv", "parquet":
        assert_allclose(model(table(other, "new", **new)), effects, atol=0.4, err_msg=other)
    assert_allclose(onnx_answers(model, **new), effects, atol=0.4)


@both
def test_a_stray_spelling_finds_its_level_in_predict_and_in_the_export(learn):
    towns = np.array(["san remo", "Oslo", "LIMA"], object)[THIRD]
    towns[np.flatnonzero(THIRD == 1)[0]] = "OSLO"
    model = learn(table(town=towns, y=4 * THIRD + U / 10))
    new = ["San Remo", "San remo", "SAN REMO", "OSLO", "oslo", " Oslo", "Lima", "lima "]
    wanted = model({"town": ["san remo"] * 3 + ["Oslo"] * 3 + ["LIMA"] * 2})
    assert_allclose(model({"town": new}), wanted, atol=1e-4)
    assert_allclose(onnx_answers(model, town=new), wanted, atol=1e-3)


@pytest.mark.parametrize("count", [30, 140])
@pytest.mark.parametrize("start", [2**24, 6_400_000_000])
def test_codes_tell_as_much_wherever_they_start(count, start):
    random = np.random.default_rng(count)
    code = random.permutation(np.arange(900) % count)
    y = random.normal(size=count)[code]
    near, far = (fit({"item": first + code}, y) for first in (500, start))
    assert far.validation["r2"] > near.validation["r2"] - 0.1 > 0.4
    assert_allclose(onnx_answers(far, item=start + code), far({"item": start + code}), atol=1e-2)


def test_a_stray_spelling_finds_the_commoner_twin_in_the_export():
    model = train({"gene": np.where(THIRD == 0, "aa", "AA")}, (THIRD == 0) + U / 20, task="regress")
    genes = ["AA", "aa", "aA"]
    assert_allclose(onnx_answers(model, gene=genes), [0, 1, 0], atol=0.1)
    assert_allclose(model({"gene": genes}), [0, 1, 0], atol=0.1)


def test_a_network_and_its_export_tell_large_neighbours_apart():
    serial = 3_000_000_000 + THIRD
    model = train({"batch": serial}, THIRD + U / 20)
    assert_allclose(model({"batch": serial}), THIRD, atol=0.1)
    assert_allclose(onnx_answers(model, batch=serial), THIRD, atol=0.1)
    assert [port.type for port in exported(model).get_inputs()] == ["tensor(double)"]


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "apart"])
@pytest.mark.parametrize("names", [LONG, ["2.1", "2.10", "2.2", "2.20"], ["07", "7", "08", "8"]])
def test_groups_stay_apart(form, names):
    groups = names * (ROWS // 4)
    if form == "apart":
        model = fit(U[:, None], U + V, groups=groups, folds=None)
    else:
        model = fit(table(form, g=groups, u=U, y=U + V), groups="g", folds=None)
    assert model.report["folds"] == 4


def test_a_declared_category_of_phrases_is_not_free_text():
    words = ["red", "dry", "old", "oak", "pale", "sweet"]
    wines = np.array([f"{a} {b} {c} wine" for a in words for b in words for c in words[:4]])
    which = np.arange(1000) % len(wines)
    y = np.random.default_rng(0).normal(size=len(wines))
    model = fit({"wine": wines[which]}, y[which], categorical="wine")
    assert np.corrcoef(onnx_answers(model, wine=wines), y)[0, 1] > 0.9


def test_the_group_na_is_one_group():
    regions = np.array(["NA", "EU", "AS"])[THIRD]
    assert fit(table(g=regions, u=U, y=V), groups="g", folds=None).report["folds"] == 3


def test_a_timestamp_finds_its_level_in_any_spelling():
    hours = np.array([f"2024-01-01 0{k}:00:00" for k in range(3)])
    model = train(table(at=hours[THIRD], y=THIRD + U / 20), categorical="at")
    zoned = pd.DataFrame({"at": pd.to_datetime(hours, utc=True)})
    assert_allclose(model(zoned), [0, 1, 2], atol=0.1)
