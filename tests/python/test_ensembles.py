"""`rankstream.fit` and its estimators."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankstream
from rankstream.sklearn import StreamedClassifier, StreamedRegressor


def expected_failures(_):
    reason = "Copies of a row fall into different folds, as into a forest's different samples."
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
@parametrize_with_checks(
    [StreamedClassifier(effort="quick"), StreamedRegressor(effort="quick")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_frame_is_fitted_saved_and_pickled(run, orders):
    model = rankstream.fit(orders[:1200], target="total", effort="quick", test=orders[1200:])
    answers = model.predict(orders[1200:].drop(columns="total").iloc[:, ::-1])
    errors = answers - orders["total"][1200:]
    assert model.test["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert model.test["r2"] > 0.85
    assert list(model.importance)[-1] == "noise"
    model.save("m")
    for copy in pickle.loads(pickle.dumps(model)), rankstream.load("m"):
        np.testing.assert_array_equal(copy.predict(orders[1200:]), answers)
        assert copy.validation == model.validation
    orders[1200:].to_csv("new.csv", index=False)
    np.testing.assert_allclose(run.json("predict", "m", "new.csv")["predictions"], answers, 1e-5)
    assert rankstream.export("m", "m.onnx")["inputs"] == list(orders.columns[:-1])
    assert len(model.plot().lines) == 2


def test_sparse_rows_with_a_dense_column_among_them():
    random = np.random.default_rng(1)
    x = (random.random((3000, 900)) < 0.01).astype(float)
    x[:, 5], x[:, 7] = random.normal(5000, 100, 3000), random.random(3000) < 0.3
    y = np.where((x[:, 5] > 5000) != (x[:, 7] > 0), "odd", "even")
    rows = scipy.sparse.csr_array(x)
    model = rankstream.fit(rows[:2500], y[:2500])
    assert model.score(rows[2500:], y[2500:]) > 0.93
    assert set(list(model.importance)[:2]) == {"column 6", "column 8"}
    np.testing.assert_allclose(model.predict_proba(x[:9]), model.predict_proba(rows[:9]), atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(x[:9]).sum(axis=1), 1, atol=1e-15)


def test_a_faint_band_in_spectra_is_found():
    random, axis = np.random.default_rng(2), np.linspace(0, 1, 600)
    shapes = np.stack([np.ones(600), axis, np.sin(3 * axis), np.exp(-((axis - 0.3) ** 2) / 1e-3)])
    amounts = random.normal(size=(400, 4))
    x = (amounts * [1, 1, 1, 1e-3]) @ shapes + 2e-4 * random.normal(size=(400, 600))
    assert rankstream.fit(x[:80], amounts[:80, 3]).score(x[80:], amounts[80:, 3]) > 0.95


def test_weights_count_and_groups_may_be_given_apart(blobs):
    x, y = blobs
    wrong = np.arange(240) % 2 == 0
    weights, groups = np.where(wrong, 1e-3, 1), [f"g{i % 4}" for i in range(240)]
    model = rankstream.fit(x, np.where(wrong, (y + 1) % 3, y), weights=weights, groups=groups)
    assert model.score(x, y) > 0.85
    assert model.report["folds"] == 4
    with pytest.raises(rankstream.InputError, match="3 values for 240 rows"):
        rankstream.fit(x, y, groups=[1, 2, 3])


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
def test_the_estimators_take_frames_with_text_and_gaps(orders):
    x, y = orders.drop(columns="total"), orders["total"]
    assert cross_val_score(StreamedRegressor(effort="quick"), x, y, cv=2).min() > 0.6
    labels = np.where(y > 2, "a", np.where(y > 1, "A", " a"))  # A model would fold these into one.
    model = StreamedClassifier(effort="quick").fit(x, labels)
    assert model.score(x, labels) > 0.85
    assert x.columns[model.feature_importances_.argmin()] == "noise"


def test_ordinary_columns_beside_many_indicators_keep_their_ramps_and_gaps():
    random = np.random.default_rng(3)
    a, b = random.normal(size=(2, 2000))
    gaps = random.random(2000) < 0.2
    x = np.c_[np.eye(600)[random.integers(0, 600, 2000)], np.exp(2 * a), np.where(gaps, np.nan, b)]
    y = a + np.where(gaps, 2, np.sin(3 * b))
    assert rankstream.fit(x[:1500], y[:1500]).score(x[1500:], y[1500:]) > 0.97


def test_a_target_in_proportion_to_a_long_tail_is_followed():
    random = np.random.default_rng(4)
    x = np.c_[np.exp(1.5 * random.normal(size=1600)), random.normal(size=1600)]
    y = x @ [3, 1] + random.normal(size=1600)
    assert rankstream.fit(x[:1200], y[:1200]).evaluate(x[1200:], y[1200:])["rmse"] < 1.15


def test_a_trend_over_dates_goes_on():
    days = {"day": np.datetime64("2020-01-01") + np.arange(300)}
    y = np.arange(300) + np.random.default_rng(5).normal(size=300)
    model = rankstream.fit({"day": days["day"][:225]}, y[:225], time_order="day")
    assert model.evaluate({"day": days["day"][225:]}, y[225:])["rmse"] < 2


def test_rare_codes_tell_many_classes_apart():
    codes = np.random.default_rng(6).integers(0, 400, 2000)
    model = rankstream.fit(codes[:1500, None], codes[:1500] % 12, categorical=0)
    new = codes[1500:]
    recurred = np.bincount(codes[:1500], minlength=400)[new] > 1
    with pytest.warns(rankstream.DataWarning, match="rare or not seen in training"):
        assert (model.predict(new[:, None]) == new % 12)[recurred].mean() > 0.99


def test_the_linear_model_of_the_report_is_a_fair_one():
    x, y = load_iris(return_X_y=True)
    plain = make_pipeline(StandardScaler(), LogisticRegression())
    loss = -cross_val_score(plain, x, y, scoring="neg_log_loss").mean()
    model = rankstream.fit(x, y, effort="quick")
    assert model.linear["log_loss"] < loss
    assert model.baseline["auc"] == 0.5


@pytest.mark.parametrize("kind", [StreamedClassifier, StreamedRegressor])
def test_sample_weight_counts_directly_in_a_pipeline_and_when_routed(kind):
    x = np.random.default_rng(7).normal(size=(300, 2))
    truth, wrong = (x[:, 0] > 0).astype(int), np.arange(300) % 3 > 0
    y, weights = np.where(wrong, 1 - truth, truth), np.where(wrong, 0, 2.5)
    direct = kind(effort="quick").fit(x, y, weights)
    assert np.mean(np.abs(direct.predict(x) - truth) < 0.5) > 0.9
    keyword = {f"{kind.__name__.lower()}__sample_weight": weights}
    piped = make_pipeline(kind(effort="quick")).fit(x, y, **keyword)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(kind(effort="quick").set_fit_request(sample_weight=True))
        routed.fit(x, y, sample_weight=weights)
    for other in piped, routed:
        np.testing.assert_array_equal(other.predict(x), direct.predict(x))


def test_class_weight_names_classes():
    x, y = np.random.default_rng(8).normal(size=(200, 2)), np.resize(["no", "yes"], 200)
    with pytest.raises(rankstream.InputError, match="'Yes', which is no class"):
        StreamedClassifier(class_weight={"no": 1, "Yes": 9}).fit(x, y)
    for weights in {"yes": 9}, {"no": 1, "yes": 9, "in another fold": 2}:
        model = StreamedClassifier(class_weight=weights, effort="quick").fit(x, y)
        assert model.predict_proba(x)[:, 1].mean() == pytest.approx(0.9, abs=0.05)


def test_a_class_without_sample_weight_is_never_predicted():
    y = np.arange(90) % 3
    x = np.random.default_rng(9).normal(y, 0.1)[:, None]
    model = StreamedClassifier(class_weight={1: 5, 2: 2}, effort="quick").fit(x, y, y != 1)
    assert not model.predict_proba(x)[:, 1].any()
    assert model.score(x, y, y != 1) == 1


def test_a_model_is_not_saved_or_exported_over_a_table(table):
    model, rows = rankstream.fit(table, effort="quick"), table.read_bytes()
    other = table.rename("other.onnx")
    for write in model.save, model.export:
        with pytest.raises(rankstream.InputError, match="would be lost"):
            write(other)
    assert other.read_bytes() == rows
