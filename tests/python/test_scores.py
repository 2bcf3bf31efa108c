"""Scores against scikit-learn's, several labels, masks, and decay against PyTorch's AdamW."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn import metrics

import rankstream

RANDOM = np.random.default_rng(6)
X = RANDOM.normal(size=(600, 5)).round(1)
NOISY = X + 0.7 * RANDOM.normal(size=X.shape)


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_are_scikit_learns(classes):
    y = NOISY[:, :classes].argmax(axis=1)
    x = X[:, :2].round()  # Many rows tie.
    net = rankstream.train(x, y, epochs=5)
    chances, score = net.predict_proba(x), net.evaluate(x, y)
    ranked = chances[:, 1] if classes == 2 else chances
    assert score["auc"] == pytest.approx(metrics.roc_auc_score(y, ranked, multi_class="ovr"))
    assert score["log_loss"] == pytest.approx(-np.log(chances[np.arange(600), y]).mean())
    average = "binary" if classes == 2 else "macro"
    assert score["f1"] == pytest.approx(metrics.f1_score(y, net.predict(x), average=average))
    assert net.training == score


def test_the_auc_of_many_rows_is_close():
    x = RANDOM.normal(size=(1_200_000, 1))
    y = x[:, 0] + RANDOM.normal(size=len(x)) > 1
    net = rankstream.Network([([[0.0], [1.0]], [0, 0], "softmax")], precision="float32")
    assert net.evaluate(x, y)["auc"] == pytest.approx(metrics.roc_auc_score(y, x), abs=0.002)


@pytest.mark.parametrize("learn", [rankstream.train, rankstream.fit])
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_missing_targets_are_masked_and_their_rows_kept(learn, task):
    whole = (X[:, :3] > 0.25).astype(float) if task == "classify" else X[:, :3] * [1, 10, 100]
    y = np.where(np.arange(600)[:, None] % 3 == np.arange(3), whole, np.nan)  # One in each row.
    with pytest.warns(rankstream.DataWarning, match="400 rows like this"):
        model = learn(X, y, task=task)
    assert model.report["rows"] == 600
    known, score = ~np.isnan(y), model.evaluate(X, y)
    if task == "regress":
        assert model.score(X, whole) > 0.98
        assert score["mae"] == pytest.approx(np.abs(model.predict(X) - whole)[known].mean())
        return
    chances = model.predict_proba(X)
    assert model.task == "multilabel"
    assert (model.predict(X) == whole).mean() > 0.95
    assert score["log_loss"] == pytest.approx(metrics.log_loss(y[known], chances[known]), rel=1e-4)
    assert score["accuracy"] == pytest.approx((model.predict(X) == y)[known].mean())


def test_labels_keep_their_spelling_in_a_saved_model(run):
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "hot": X[:, 0] > 0, "wet": X[:, 1] > 0})
    frame.to_csv("t.csv", index=False)
    assert run.json("train", "t.csv", "--target", "hot,wet", "-o", "m")["task"] == "multilabel"
    frame[:1].assign(a=2, b=-2).to_csv("new.csv", index=False)
    lines = run("predict", "m", "new.csv", "--probabilities").stdout.split()
    assert lines[0] == "hot,wet,p_hot,p_wet"
    assert lines[1].startswith("True,False,")
    said = run("train", "t.csv", "--target", "a,hot", "--task", "classify", "-o", "m", status=2)
    assert "column 'a': is neither 0 nor 1" in said.stderr


def test_train_warns_when_it_is_no_better_than_the_baseline():
    y = RANDOM.random(600) < 0.2
    with pytest.warns(rankstream.DataWarning, match="no better than the baseline"):
        rankstream.train(X, y, validation=0.3, l2=0)


@pytest.mark.parametrize("sparse", [False, True])
def test_weight_decay_is_pytorchs(sparse):
    random = np.random.default_rng(7)
    x = random.normal(size=(200, 600)) * (random.random((200, 600)) < 0.01)
    y = random.normal(size=200)
    layers = [(random.normal(size=(8, 600)) / 9, np.full(8, 0.5), "tanh")]
    layers.append((random.normal(size=(1, 8)) / 3, np.ones(1), "identity"))
    options = {"epochs": 20, "batch_size": 200, "learning_rate": 0.01, "schedule": "constant"}
    options |= {"optimizer": "sgd", "momentum": 0} if sparse else {"dense": True}
    start = rankstream.Network(layers, precision="float32")
    rows = scipy.sparse.csr_array(x) if sparse else x
    net = rankstream.train(rows, y, init=start, weight_decay=2, precision="float32", **options)
    assert bool(net.sparse_steps) == sparse

    w0, b0, w1, b1 = (torch.tensor(a, requires_grad=True) for layer in layers for a in layer[:2])
    groups = [{"params": [w0, w1], "weight_decay": 2}, {"params": [b0, b1], "weight_decay": 0}]
    optimizer = (torch.optim.SGD if sparse else torch.optim.AdamW)(groups, lr=0.01)
    for _ in range(20):
        optimizer.zero_grad()
        outputs = torch.tanh(torch.tensor(x) @ w0.T + b0) @ w1.T + b1
        (((outputs[:, 0] - torch.tensor(y)) ** 2).mean() / 2).backward()
        optimizer.step()
    ours = [array for layer in net.layers for array in layer[:2]]
    for found, wanted in zip(ours, (w0, b0, w1, b1), strict=True):
        np.testing.assert_allclose(found, wanted.detach(), atol=1e-3)


def test_dropout_regularises_and_resumes_to_the_same_bytes(run):
    np.save("rows.npy", np.c_[X, NOISY[:, 0] > 0])
    flags = "rows.npy", "--hidden", "64,64", "--epochs", 150, "--validation", 0.6, "--l2", 0
    plain = run.json("train", *flags, "-o", "m")["validation"]["log_loss"]
    flags += "--dropout", 0.6, "--weight-decay", 0.1
    run("train", *flags, "--stop-after", 70, "-o", "m")
    assert run.json("train", *flags, "--resume", "-o", "m")["validation"]["log_loss"] < 0.8 * plain
    assert Path("m").read_bytes() == run.model_bytes(*flags)
    assert "--dropout" in run("train", *flags, "--optimizer", "gd", "-o", "m", status=2).stderr
