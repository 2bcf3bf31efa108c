"""The positive class, thresholds and weighted scores, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rankstream
from rankstream.sklearn import StreamedClassifier

pytestmark = pytest.mark.filterwarnings("ignore::rankstream.DataWarning")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 3))
RARE = X[:, 0] + RANDOM.normal(size=1500) > 1.7
LINEAR = {"families": "linear"}


@pytest.mark.parametrize(
    ("rare", "common", "given", "positive"),
    [
        ("bad", "good", None, "bad"),
        ("spam", "ham", None, "spam"),
        ("no", "Yes", None, "Yes"),
        (0, 1, None, 1),
        (1, -1, None, 1),
        (2, 1, None, 2),
        (False, True, None, True),
        ("bad", "good", "good", "good"),
        (0, 1, 0, 0),
        (False, True, False, False),
    ],
)
def test_f1_is_that_of_the_positive_class(rare, common, given, positive):
    y = np.where(RARE, rare, common)
    model = rankstream.fit(X, y, positive=given, **LINEAR)
    assert model.positive == positive
    wanted = metrics.f1_score(y, model.predict(X), pos_label=positive)
    model.save("m")
    assert rankstream.load("m").evaluate(X, y)["f1"] == pytest.approx(wanted)


def test_thresholds_are_the_best_on_the_held_out_rows_and_predict_applies_them():
    y = np.where(RARE, "bad", "good")
    model = rankstream.fit(X, y, **LINEAR)
    chances = model.cross_validated[:, 0]
    precision, recall, _ = metrics.precision_recall_curve(RARE, chances)
    named = {point["name"]: point for point in model.thresholds}
    best = (2 * precision * recall / (precision + recall + 1e-30)).max()
    assert named["best F1"]["f1"] == pytest.approx(best)
    for point in named.values():
        flagged = chances >= point["threshold"]
        assert point["precision"] == pytest.approx(metrics.precision_score(RARE, flagged))
        assert point["recall"] == pytest.approx(metrics.recall_score(RARE, flagged))
    wanted = np.where(model.predict_proba(X)[:, 0] >= 0.2, "bad", "good")
    np.testing.assert_array_equal(model.predict(X, threshold=0.2), wanted)
    estimator = StreamedClassifier(threshold=0.2, **LINEAR).fit(X, y)
    assert np.mean(estimator.predict(X) == wanted) > 0.99


@pytest.mark.parametrize("classes", [True, False])
def test_scores_use_the_rows_weights(classes):
    weights = np.where(X[:, 1] > 0, 9, 0.5)
    y = RARE if classes else X[:, 0] + np.exp(X[:, 1]) * X[:, 2]
    frame = pd.DataFrame(X, columns=[*"abc"]).assign(weight=weights, y=y)
    model = rankstream.fit(frame, weights="weight", **LINEAR)
    weighted = {"sample_weight": weights}
    for score, answers in (
        (model.validation, model.cross_validated),
        (model.evaluate(frame), model(frame)),
    ):
        if classes:
            wanted = {
                "log_loss": metrics.log_loss(y, answers, **weighted),
                "auc": metrics.roc_auc_score(y, answers[:, 1], **weighted),
                "f1": metrics.f1_score(y, answers[:, 1] > 0.5, **weighted),
                "accuracy": metrics.accuracy_score(y, answers[:, 1] > 0.5, **weighted),
            }
        else:
            wanted = {
                "rmse": metrics.root_mean_squared_error(y, answers, **weighted),
                "mae": metrics.mean_absolute_error(y, answers, **weighted),
                "r2": metrics.r2_score(y, answers, **weighted),
            }
        assert {key: score[key] for key in wanted} == pytest.approx(wanted, rel=1e-4)


def test_a_positive_class_or_a_threshold_without_a_meaning_is_refused(blobs):
    with pytest.raises(rankstream.InputError, match="Give 'bad' or 'good'"):
        rankstream.fit(X, np.where(RARE, "bad", "good"), positive="poor")
    with pytest.raises(rankstream.InputError, match="has 3"):
        rankstream.fit(*blobs, positive=1)
    with pytest.raises(rankstream.InputError, match="threshold"):
        rankstream.fit(*blobs, **LINEAR).predict(blobs[0], threshold=0.3)
    with pytest.raises(rankstream.InputError, match="threshold"):
        rankstream.fit(X, RARE, **LINEAR).predict(X, threshold=30)
