"""Gaps, wild cells, units and doubtful targets: what is learned from them, and what is said."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine

import rankstream
from rankstream import DataWarning, Dialect, InputError


def quick_fit(*data, **options):
    return rankstream.fit(*data, effort="quick", **options)


both = pytest.mark.parametrize("learn", [rankstream.train, quick_fit])


@pytest.fixture
def readings():
    x = np.random.default_rng(8).normal(20, 3, size=(1500, 3))
    return x, 2 * x[:, 0] - x[:, 1]


@both
@pytest.mark.filterwarnings("ignore:.*the cell is missing")
@pytest.mark.parametrize("mark", ["x", 1.0, "noise"])
def test_a_gap_can_be_learned_from(learn, mark):
    random = np.random.default_rng(9)
    ticked = random.random(400) < 0.6
    cells = random.normal(size=400) if mark == "noise" else [mark] * 400
    frame = pd.DataFrame({"box": pd.Series(cells).where(ticked), "age": random.normal(size=400)})
    y = 5 * ticked + 0.3 * frame["age"]
    assert learn(frame[:300], y[:300]).score(frame[300:], y[300:]) > 0.98


@both
@pytest.mark.parametrize(
    ("rows", "value"), [(40, 3e12), (slice(0, None, 25), -9999), (slice(0, None, 3), 99999)]
)
def test_wild_cells_count_as_gaps_and_are_named(learn, readings, rows, value):
    x, y = readings
    spoilt = x.copy()
    spoilt[rows, 0] = value
    first = np.arange(1500)[rows].min() + 1
    with pytest.warns(DataWarning, match=f"row {first}, column 1: .* lies far outside"):
        learn(spoilt[:1000], y[:1000]).save("m")
    model = rankstream.load("m")
    assert model.score(x[1000:], y[1000:]) > 0.98
    with pytest.warns(DataWarning):
        assert model([value, 20, 20]) == model([np.nan, 20, 20])


def test_a_code_among_a_few_ratings_is_found_and_keep_overrules():
    ratings = np.random.default_rng(1).choice(
        [1, 2, 3, -999], size=(300, 2), p=[0.3, 0.3, 0.3, 0.1]
    )
    with pytest.warns(DataWarning, match="-999 lies far outside.*keep"):
        assert len(rankstream.train(ratings, ratings[:, 0] > 2).feature_names) == 4
    assert len(rankstream.train(ratings, ratings[:, 0] > 2, keep=[0, 1]).feature_names) == 2


def test_a_code_can_be_named_for_an_array(readings):
    x, y = readings
    x[::9, 1] = -1
    with pytest.warns(DataWarning, match="row 1, column 2: the cell is missing"):
        rankstream.train(x, y, dialect=Dialect(missing=["-1"]), epochs=1)


@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_digits, load_wine, None])
def test_ordinary_and_long_tailed_columns_get_no_warning(load):
    random = np.random.default_rng(2)
    claims = random.lognormal(size=(3000, 4)) * (1 + 300 * (random.random((3000, 4)) < 0.03))
    x, y = load(return_X_y=True) if load else (claims, claims.sum(axis=1))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rankstream.train(x, y, epochs=1)


@both
def test_a_wild_target_is_named(learn, readings):
    x, y = readings
    y[77] = 1e7
    with pytest.warns(DataWarning) as caught:
        learn(x, y)
    assert "row 78, column 1: the target 1e+07 lies far" in str(caught[0].message)


@both
def test_a_value_far_outside_training_is_warned_of(learn, readings):
    model = learn(*readings)
    with pytest.warns(DataWarning, match="row 2, column 3: 20000 lies far outside"):
        model([[20, 20, 25], [20, 20, 20000]])


def test_a_clamped_value_is_named_beside_a_far_one(readings):
    with pytest.warns(DataWarning) as caught:
        quick_fit(*readings)([[20, 20, 45], [20, 20, 20000]])
    far, near = (str(warning.message) for warning in caught)
    assert "row 2, column 3: 20000 lies far outside" in far
    assert "row 1, column 3: 45 lies outside" in near
    assert "clamped" in near


@both
@pytest.mark.parametrize("constant", ["one", "zero", "float32"])
def test_rounding_is_not_amplified(learn, readings, constant):
    x, y = readings
    shares = (x / x.sum(axis=1, keepdims=True)).astype("f4" if constant == "float32" else "f8")
    column = shares.sum(axis=1).astype("f8") - (constant == "zero")
    assert np.ptp(column) > 0
    rows = np.column_stack([x, column])
    model = learn(rows, y)
    np.testing.assert_allclose(model(rows + np.array([0, 0, 0, 1e-6])), model(rows), atol=1e-3)


def test_three_axes_are_scaled_like_the_same_numbers_in_two():
    windows = np.random.default_rng(3).normal(size=(600, 16, 3)) * [900, 4, 0.01]
    y = windows[:, :, 2].sum(axis=1) > 0
    flat = windows.reshape(600, -1)
    model = rankstream.train(windows, y)
    assert model.settings["scale"] == "standard"
    np.testing.assert_array_equal(model(flat), rankstream.train(flat, y)(flat))


@both
def test_whole_numbers_that_are_a_quantity_are_regressed(learn):
    x = np.random.default_rng(4).random((2000, 4))
    hours = np.clip(48 * x[:, 1] + 8 * x[:, 2] - 4, 0, 47).astype(int)
    with pytest.warns(DataWarning, match='taken for a quantity.*task="classify"'):
        assert learn(x, hours).task == "regress"


@pytest.mark.parametrize(("count", "each"), [(26, 40), (1200, 5)])
def test_whole_numbers_that_are_names_are_classes(count, each):
    random = np.random.default_rng(5)
    y = np.repeat(np.arange(count), each)
    x = random.normal(size=(count, 3))[y] + 0.3 * random.normal(size=(len(y), 3))
    with pytest.warns(DataWarning, match='taken for classes.*task="regress"'):
        model = rankstream.train(np.column_stack([np.arange(len(y)), x]), y, epochs=1)
    assert len(model.classes) == count


@both
def test_test_labels_in_another_spelling_are_refused_before_training(learn, blobs):
    x, y = blobs
    names = np.array(["ash", "elm", "oak"])[y]
    with pytest.raises(InputError, match=r"'(\w+)\.' was not in training, which had '\1'"):
        learn(x, names, test=(x, np.char.add(names, ".")), progress=pytest.fail)
    with pytest.warns(DataWarning, match="the label 'yew' was not seen"):
        assert learn(x, names, test=(x, np.where(y == 0, "yew", names))).test["accuracy"] < 0.8


def test_a_label_that_looks_like_a_gap_is_quoted_and_can_be_kept():
    Path("t.csv").write_text(
        "x,region\n" + "".join(f"{i % 3}.5,{['NA', 'EU', 'SA'][i % 3]}\n" for i in range(60))
    )
    with pytest.warns(DataWarning, match="'NA' is taken for a gap.*missing"):
        rankstream.train("t.csv", epochs=1)
    assert rankstream.train("t.csv", dialect=Dialect(missing=[])).evaluate("t.csv")["rows"] == 60
    assert (
        rankstream.train(pd.read_csv("t.csv", keep_default_na=False)).evaluate("t.csv")["rows"]
        == 60
    )


@both
def test_probabilities_sum_to_one_in_double_precision(learn, blobs):
    np.testing.assert_allclose(
        learn(*blobs).predict_proba(blobs[0]).sum(axis=1), 1, atol=1e-14, rtol=0
    )


@pytest.mark.parametrize("outputs", ["classes", "logit", "value"])
def test_bare_weights_keep_their_answers(readings, outputs):
    x, y = readings
    torch.manual_seed(0)
    layers = [torch.nn.Linear(3, 8, bias=False)]
    for _ in range(5):  # The names reach 10, which sorts before 2 as a text.
        layers += [torch.nn.Tanh(), torch.nn.Linear(8, 8)]
    net = torch.nn.Sequential(
        *layers, torch.nn.Tanh(), torch.nn.Linear(8, 4 if outputs == "classes" else 1)
    )
    save_file(net.state_dict(), "w.safetensors")
    scores = net(torch.tensor(x / 10, dtype=torch.float32)).detach()
    labels, expected = {
        "classes": ((y > 20) * 3, scores.softmax(1)),
        "logit": (y > 20, torch.cat([1 - scores.sigmoid(), scores.sigmoid()], 1)),
        "value": (y, scores[:, 0]),
    }[outputs]
    model = rankstream.train(
        x / 10, labels, init="w.safetensors", activation="tanh", epochs=1, learning_rate=1e-12
    )
    np.testing.assert_allclose(model(x / 10), expected, atol=1e-5)


def test_bare_weights_in_no_clear_order_or_with_other_layers_are_refused(blobs):
    save_file({"encoder.weight": torch.ones(6, 6), "decoder.weight": torch.ones(6, 6)}, "w")
    with pytest.raises(InputError, match="which layer comes first"):
        rankstream.train(*blobs, init="w")
    save_file(torch.nn.Sequential(torch.nn.Linear(6, 3), torch.nn.LayerNorm(3)).state_dict(), "w")
    with pytest.raises(InputError, match=r"'1\.weight' is no matrix"):
        rankstream.train(*blobs, init="w")


@pytest.mark.filterwarnings("ignore:.*lies far outside")
def test_large_values_that_carry_the_signal_are_not_lost():
    random = np.random.default_rng(6)
    x = np.column_stack([random.choice([5, 9, 19, 99, 999], 1000), random.uniform(5, 100, 1000)])
    assert rankstream.train(x, x[:, 0] + 0.5).score(x, x[:, 0] + 0.5) > 0.99
    x[:4, 1] = [5000, 6000, 8000, 9000]
    assert rankstream.train(x, x[:, 1] > 1000).predict([[9, 7000], [9, 50]]).tolist() == [1, 0]
