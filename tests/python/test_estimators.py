"""The estimators, with scikit-learn's own as the oracle."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankstream
from rankstream.sklearn import (
    StreamedClassifier,
    StreamedMLPClassifier,
    StreamedMLPRegressor,
    StreamedRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(9)
X = RANDOM.normal(size=(150, 7))
WEIGHTS = RANDOM.uniform(0.1, 6, 150)
TARGETS = {
    "binary": np.where(X[:, 0] * X[:, 1] > 0, "like", "unlike"),
    "classes": X[:, :4].argmax(axis=1) * 3,
    "labels": (X[:, :3] > 0.3).astype(int),
    "value": np.sin(X[:, 0]) + X[:, 1],
    "values": X[:, :2] * X[:, 2:4],
    "counts": RANDOM.poisson(np.exp(X[:, 0] / 2)),
}
ROUNDING = (
    "It wants weights and repeated rows to agree to 1e-7, beyond float32. scikit-learn runs it on "
    "its own MLP with L-BFGS alone. test_a_weight_counts_as_repeated_rows checks it to 1e-4."
)


def expected_failures(_):
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": ROUNDING for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [StreamedMLPClassifier(), StreamedMLPRegressor()], expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def pair(target, scale="none", **options):
    options = {"hidden_layer_sizes": (9, 5), "random_state": 1, "max_iter": 12, **options}
    if target in ("binary", "classes", "labels"):
        return StreamedMLPClassifier(scale=scale, **options), MLPClassifier(**options)
    options["loss"] = "poisson" if target == "counts" else "squared_error"
    return StreamedMLPRegressor(scale=scale, **options), MLPRegressor(**options)


def assert_alike(ours, theirs):
    assert ours.loss_curve_ == pytest.approx(theirs.loss_curve_, rel=1e-4)
    for a, b in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        np.testing.assert_allclose(a, b, atol=2e-4)
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(ours, name) == getattr(theirs, name)
    for name in ("loss_", "best_loss_", "validation_scores_", "best_validation_score_"):
        value = getattr(theirs, name)
        assert getattr(ours, name) == (value and pytest.approx(value, rel=1e-4, abs=1e-5))
    method = "predict_proba" if hasattr(ours, "classes_") else "predict"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-3)


SGD = {"solver": "sgd", "learning_rate_init": 0.02, "batch_size": 40}
SETTINGS = {
    "defaults": {},
    "adam": {"alpha": 3, "batch_size": 32, "beta_1": 0.7, "beta_2": 0.9, "epsilon": 1e-3},
    "nesterov": {**SGD, "alpha": 2, "activation": "tanh"},
    "plain sgd": {**SGD, "momentum": 0, "shuffle": False, "activation": "identity"},
    "invscaling": {
        **SGD,
        "learning_rate": "invscaling",
        "power_t": 0.2,
        "nesterovs_momentum": False,
    },
    "adaptive": {
        **SGD,
        "learning_rate": "adaptive",
        "tol": 0.2,
        "n_iter_no_change": 1,
        "max_iter": 40,
    },
    "tol": {"tol": 0.1, "n_iter_no_change": 3, "activation": "logistic"},
    "early stopping": {
        **SGD,
        "early_stopping": True,
        "validation_fraction": 0.3,
        "n_iter_no_change": 2,
    },
    "no hidden layer": {"hidden_layer_sizes": ()},
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("setting", SETTINGS)
def test_an_unscaled_fit_is_scikit_learns(target, setting):
    for weights in None, WEIGHTS:
        models = pair(target, **SETTINGS[setting])
        assert_alike(*(model.fit(X, TARGETS[target], weights) for model in models))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("setting", ["adam", "invscaling"])
def test_partial_fit_and_warm_start_are_scikit_learns(target, setting):
    y = TARGETS[target]
    models = pair(target, **SETTINGS[setting])
    classes = {"classes": np.arange(3) if target == "labels" else np.unique(y)}
    for rows in np.split(np.arange(150), 3):
        extra = classes if hasattr(models[0], "predict_proba") else {}
        models = [
            pickle.loads(pickle.dumps(m.partial_fit(X[rows], y[rows], **extra))) for m in models
        ]
        for model in models:
            model.coefs_[0] *= 0.9
    assert_alike(*models)
    assert_alike(*(model.set_params(warm_start=True).fit(X, y) for model in models))


def test_scaling_is_a_standard_scaler_that_the_coefficients_absorb():
    raw, y = X * 10.0 ** np.arange(-3, 4) + 50, 500 * TARGETS["value"] - 90
    ours, theirs = pair("value", scale="auto", alpha=1, hidden_layer_sizes=9)
    ours.fit(raw, y)
    theirs.fit(StandardScaler().fit_transform(raw), (y - y.mean()) / y.std())
    assert ours.scale_ == "standard"
    assert ours.loss_curve_ == pytest.approx(theirs.loss_curve_, rel=1e-4)
    hidden = np.maximum(raw @ ours.coefs_[0] + ours.intercepts_[0], 0)
    by_hand = hidden @ ours.coefs_[1][:, 0] + ours.intercepts_[1]
    np.testing.assert_allclose(ours.predict(raw), by_hand, atol=1e-2)


def test_partial_fit_learns_its_scale_from_single_rows():
    raw, y = X * 1000 + 5000, TARGETS["classes"]
    model = StreamedMLPClassifier(random_state=0, learning_rate_init=0.005)
    for i in range(300):
        model.partial_fit(raw[[i % 150]], y[[i % 150]], classes=np.unique(y))
    assert model.score(raw, y) > 0.85
    first = model.to_network()
    first.save("model")
    inputs = rankstream.load("model")._metadata["preprocessing"]
    assert inputs["offset"] == pytest.approx(raw.mean(axis=0))
    assert inputs["factor"] == pytest.approx(1 / raw.std(axis=0))


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_a_weight_counts_as_repeated_rows(container):
    counts = np.arange(150) % 3
    weighted, repeated = (StreamedMLPClassifier(random_state=0, max_iter=30) for _ in range(2))
    weighted.fit(container(X), TARGETS["classes"], counts)
    repeated.fit(container(X.repeat(counts, axis=0)), TARGETS["classes"].repeat(counts))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-4)


def test_a_long_fit_gets_the_rank_that_train_gives_a_constant_rate():
    random = np.random.default_rng(4)
    causes = random.normal(size=(3000, 8))
    x = causes @ random.normal(size=(8, 1100)) + random.normal(0, 0.01, (3000, 1100))
    y = causes[:, 0] > 0
    same = {"epochs": 60, "batch_size": 200, "schedule": "constant"}
    fitted = StreamedMLPClassifier(max_iter=60, random_state=0).fit(x, y)
    assert fitted.rank_ == rankstream.train(x, y, **same).report["rank"] == 256


def test_streamed_steps_learn_what_exact_ones_do(wide):
    table = np.load(wide)
    x, y = table[:1500, :-1], table[:1500, -1]
    streamed = StreamedMLPClassifier(rank=16, max_iter=30, random_state=0).fit(x, y)
    exact = clone(streamed).set_params(rank=None, dense=True).fit(x, y)
    assert (streamed.rank_, exact.rank_) == (16, None)
    assert streamed.report_["streamed_steps"] == 30 * 8
    assert streamed.report_["tolerance_met"]
    held = table[1500:, :-1], table[1500:, -1]
    assert streamed.score(*held) > exact.score(*held) - 0.02
    before = streamed.loss_
    assert streamed.set_params(warm_start=True).fit(x, y).loss_ < before
    assert streamed.set_params(rank=None).partial_fit(x, y).score(*held) > 0.9


def test_a_search_over_a_pipeline_of_frames(run):
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    y = pd.Series(TARGETS["binary"])
    steps = make_pipeline(
        StandardScaler().set_output(transform="pandas"), StreamedMLPClassifier(random_state=0)
    )
    search = GridSearchCV(steps, {"streamedmlpclassifier__alpha": [1e4, 1e-3]}, cv=3, n_jobs=2).fit(
        frame, y
    )
    assert search.best_params_ == {"streamedmlpclassifier__alpha": 1e-3}

    model = StreamedMLPClassifier(random_state=0).fit(frame, y)
    model.to_network().save("model")
    frame[list("gfedcba")].to_csv("rows.csv", index=False)
    assert run("predict", "model", "rows.csv").stdout.split()[1:] == model.predict(frame).tolist()


def test_defaults_are_scikit_learns():
    for ours, theirs in (
        (StreamedMLPClassifier, MLPClassifier),
        (StreamedMLPRegressor, MLPRegressor),
    ):
        assert theirs().get_params().items() <= ours().get_params().items()
    with pytest.warns(ConvergenceWarning):
        StreamedMLPRegressor(max_iter=2).fit(X, TARGETS["value"])


def test_rare_and_absent_classes_train():
    y = np.array(["common"] * 149 + ["rare"])
    assert StreamedMLPClassifier(early_stopping=True).fit(X, y).classes_.tolist() == [
        "common",
        "rare",
    ]
    model = StreamedMLPClassifier().partial_fit(X[:9], y[:9], classes=["a", "common", "rare"])
    assert model.predict_proba(X).shape == (150, 3)
    with pytest.raises(ValueError, match="the classes are"):
        model.partial_fit(X[:1], ["other"])


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lbfgs"},
        {"max_fun": 10},
        {"alpha": -1},
        {"hidden_layer_sizes": (4, 0)},
        {"learning_rate": 0.01},
        {"rank": 0},
        {"learning_rate_init": 1e4, "solver": "sgd"},
    ],
)
def test_what_cannot_be_honoured_is_refused(options):
    model = StreamedMLPRegressor(**options)
    with pytest.raises(ValueError, match=next(iter(options))):
        model.fit(X, TARGETS["value"])
    assert not hasattr(model, "coefs_")


def test_partial_fit_follows_a_column_that_wakes_late():
    x = np.random.default_rng(0).normal(size=(4000, 2))
    x[:1500, 1] *= 1e-3
    model = StreamedMLPRegressor(random_state=0, learning_rate_init=0.01)
    for rows in np.split(x, 40):
        model.partial_fit(rows, rows[:, 0])
    assert model.score(x, x[:, 0]) > 0.9


@pytest.mark.parametrize("target", ["binary", "classes"])
def test_sure_probabilities_are_not_rounded_to_zero(target):
    ours, theirs = (m.fit(X, TARGETS[target]) for m in pair(target))
    for model in ours, theirs:
        model.intercepts_[-1][0] += 25 if target == "binary" else 150
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=0.01)


@pytest.mark.parametrize(
    "change", [{"hidden_layer_sizes": (7, 7)}, {"scale": "none"}, {"loss": "poisson"}]
)
def test_a_warm_start_refuses_another_model(change):
    model = StreamedMLPRegressor(max_iter=2, warm_start=True).fit(X, TARGETS["counts"])
    with pytest.raises(ValueError, match=f"{next(iter(change))} has changed"):
        model.set_params(**change).fit(X, TARGETS["counts"])


def test_a_failed_partial_fit_fixes_no_classes():
    model, y = StreamedMLPClassifier(), TARGETS["classes"]
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X * np.nan, y, classes=[0, 1])
    assert model.partial_fit(X, y, classes=np.unique(y)).classes_.tolist() == [0, 3, 6, 9]


def test_partial_fit_leaves_the_weights_in_the_core_until_they_are_asked_for():
    y = TARGETS["value"]
    unread, pickled = (StreamedMLPRegressor(random_state=0) for _ in range(2))
    for _ in range(3):
        assert "coefs_" not in vars(unread.partial_fit(X, y))
        pickled = pickle.loads(pickle.dumps(pickled.partial_fit(X, y)))
    np.testing.assert_array_equal(unread.predict(X), pickled.predict(X))
    unread.partial_fit(X, y).intercepts_ = [np.zeros(100), np.array([1e3])]
    assert unread.partial_fit(X, y).predict(X).min() > 900


def test_a_diverged_partial_fit_keeps_the_earlier_weights():
    model = StreamedMLPRegressor(solver="sgd", batch_size=10).fit(X, TARGETS["value"])
    before, curve = model.predict(X), list(model.loss_curve_)
    with pytest.raises(rankstream.DivergedError, match="`learning_rate_init` is") as failure:
        model.set_params(learning_rate_init=1e4).partial_fit(X, TARGETS["value"])
    assert (model.loss_curve_, model.n_iter_) == (curve, len(curve))
    assert failure.value.option == "learning_rate_init"
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    ("name", "value"),
    [("alpha", -1), ("max_iter", 0), ("learning_rate_init", 0), ("scale", "x"), ("momentum", 2)],
)
def test_an_error_names_the_estimators_own_parameter(name, value):
    with pytest.raises(rankstream.InputError, match=name) as caught:
        StreamedMLPClassifier(**{name: value}).fit([[0.0], [1.0]], [0, 1])
    assert caught.value.option == name


def test_deleting_the_coefficients_starts_afresh():
    model = StreamedMLPClassifier().partial_fit([[0.0], [1.0]], [0, 1], classes=[0, 1])
    del model.coefs_
    model.partial_fit([[0.0], [1.0], [2.0]], [0, 1, 2], classes=[0, 1, 2])
    assert model.t_ == 3


@pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
@pytest.mark.parametrize(
    "model",
    [
        StreamedClassifier(effort="quick"),
        StreamedRegressor(effort="quick"),
        StreamedMLPClassifier(max_iter=3),
        StreamedMLPRegressor(max_iter=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_refused_fit_leaves_the_estimator_as_it_was(model):
    random = np.random.default_rng(9)
    x, y = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc")), np.arange(60) % 3
    other = random.normal(size=(60, 5)), random.integers(0, 2, (60, 2))

    def refuse():
        before = dict(vars(model))
        with pytest.raises(ValueError, match="weight"):
            model.fit(*other, sample_weight=-np.ones(60))
        assert vars(model).keys() == before.keys()
        assert all(vars(model)[name] is value for name, value in before.items())

    refuse()
    answers = model.fit(x, y).predict(x)
    refuse()
    np.testing.assert_array_equal(model.predict(x), answers, strict=True)
