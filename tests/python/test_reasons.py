"""Reasons against Shapley values by enumeration, and in shap's plots."""

import itertools
import json
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shap
from safetensors import safe_open

import rankstream
from rankstream.sklearn import StreamedClassifier

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
QUICK = {"effort": "quick"}


def shapley(answer, row, background):
    count = len(row)
    worth = {
        inside: answer(np.where(inside, row, background)).mean()
        for inside in itertools.product([False, True], repeat=count)
    }
    values = np.zeros(count)
    for inside, j in itertools.product(worth, range(count)):
        if not inside[j]:
            gain = worth[(*inside[:j], True, *inside[j + 1 :])] - worth[inside]
            values[j] += gain / count / math.comb(count - 1, sum(inside))
    return values


def test_reasons_are_near_the_exact_values_for_the_training_rows():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (1500, 5))
    x[:, 1] += x[:, 0]
    y = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + x[:, 0] * x[:, 2] * x[:, 3] + x[:, 3]
    model = rankstream.fit(x, y + 0.05 * random.normal(size=1500), **QUICK)
    exact = np.array([shapley(model.predict, row, x) for row in x[:8]])
    told = model.explain(x[:8])
    assert np.linalg.norm(told.values - exact) < 0.05 * np.linalg.norm(exact)
    assert told.base_values == pytest.approx(y.mean(), abs=0.05 * y.std())


@pytest.mark.parametrize("learn", [rankstream.fit, rankstream.train])
def test_reasons_add_up_for_every_kind_of_column_in_any_batch(learn, orders):
    model = learn(orders)
    new = orders[:40].assign(shop=["elsewhere", None, *orders["shop"][2:40]])
    told = model.explain(new)
    assert list(told.feature_names) == list(orders.columns[:-1])
    np.testing.assert_allclose(told.base_values + told.values.sum(1), model.predict(new), atol=1e-5)
    assert np.abs(told.values).mean(axis=0).argmin() == told.feature_names.index("noise")
    model.save("m")
    alone = rankstream.load("m").explain(new[7:8], threads=1)
    np.testing.assert_allclose(alone.values[0], told.values[7], atol=1e-6)


def test_reasons_of_classes_add_up_to_log_odds(blobs):
    x, y = blobs
    for labels, label, wanted in [
        (y, None, None),
        (y, 2, 2),
        (np.where(y == 0, "bad", "good"), None, 0),
    ]:
        model = rankstream.fit(x, labels, **QUICK)
        told, chances = model.explain(x[:30] / 3, label=label), model.predict_proba(x[:30] / 3)
        chance = chances.max(axis=1) if wanted is None else chances[:, wanted]
        total = told.base_values + told.values.sum(axis=1)
        np.testing.assert_allclose(1 / (1 + np.exp(-total)), chance, atol=1e-5)
    estimator = StreamedClassifier(**QUICK).fit(x, 10 - y)
    np.testing.assert_array_equal(estimator.explain(x[:9]).labels, estimator.predict(x[:9]))
    with pytest.raises(rankstream.InputError, match="'bad', 'good'"):
        model.explain(x, label="ugly")


def test_a_texts_words_share_its_reason():
    random = np.random.default_rng(1)
    filler = [a + b for a in "bdgklm" for b in ("an", "ot", "ir", "ex")]
    late, size = random.random(600) < 0.4, random.normal(size=600)
    notes = [" ".join([*random.choice(filler, 5), *["delayed"] * int(flag)]) for flag in late]
    model = rankstream.fit(pd.DataFrame({"note": notes, "size": size}), 5 * late + size, **QUICK)
    told = model.explain({"note": ["Ban got DELAYED, mex"], "size": [1.0]})
    words = told.words[0]["note"]
    assert set(words) == {"ban", "got", "delayed", "mex"}
    assert max(words, key=words.get) == "delayed"
    assert words["delayed"] > 3
    assert sum(words.values()) == pytest.approx(told.values[0, 0])


@pytest.mark.filterwarnings("ignore")
def test_shaps_plots_take_them(orders):
    told = rankstream.fit(orders, **QUICK).explain(orders[:30])
    plots = shap.plots
    for plot, shown in (plots.bar, told), (plots.beeswarm, told), (plots.waterfall, told[0]):
        plt.figure()
        plot(shown, show=False)
        assert any("size" in tick.get_text() for tick in plt.gcf().axes[0].get_yticklabels())
    plots.scatter(told[:, "size"], show=False)
    assert plt.gcf().axes[0].get_xlabel() == "size"
    plt.close("all")


@pytest.mark.parametrize("rows", [40, 3000])
def test_the_background_holds_no_training_row_even_if_the_columns_rise_together(rows):
    salary = np.random.default_rng(2).lognormal(10, 0.5, rows)
    x = np.c_[salary, 0.3 * salary - 2000, salary / 20]
    rankstream.fit(x, np.sin(salary), **QUICK).save("m")
    with safe_open("m", "numpy") as file:
        background = np.array(json.loads(file.metadata()["rankstream"])["background"]).T
    assert np.median(background[:, 0]) == pytest.approx(np.median(salary), rel=0.05)
    assert not np.isin(background, x).any()
