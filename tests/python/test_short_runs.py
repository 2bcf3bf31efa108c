"""A short run takes short cuts in its set-up and its last pass. What it reports must still hold."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from scipy.special import log_softmax

import rankstream


@pytest.fixture(scope="module")
def images():
    """Bytes near a subspace of 40 directions, on which their classes depend."""
    random = np.random.default_rng(0)
    causes = random.normal(size=(30_000, 40)).astype(np.float32)
    pixels = causes @ random.normal(size=(40, 900)).astype(np.float32)
    x = np.clip(128 + 6 * pixels + random.integers(-6, 7, pixels.shape), 0, 255).astype(np.uint8)
    return x, (causes[:, :5] + 0.3 * random.normal(size=(30_000, 5))).argmax(axis=1)


def plain_loss(net, x, y):
    scaling = net._metadata["preprocessing"]
    values = (x - np.array(scaling["offset"])) * scaling["factor"]
    for weight, bias, activation in net.layers:
        values = values @ weight.T + bias
        values = np.maximum(values, 0) if activation == "relu" else values
    return -log_softmax(values, axis=1)[np.arange(len(y)), y].mean()


@pytest.mark.parametrize("precision", ["auto", "int16", "bfloat16"])
@pytest.mark.parametrize("tested", [False, True])
def test_the_loss_is_that_of_the_saved_network(images, precision, tested):
    x, y = images
    test = (x[:100], y[:100]) if tested else None
    net = rankstream.train(x, y, hidden=256, epochs=2, precision=precision, test=test)
    assert net.rank
    assert net.tolerance_met
    assert net.loss == pytest.approx(plain_loss(net, x, y), rel=1e-4)
    if not tested:
        again = net.evaluate(x, y)
        assert net.training["accuracy"] == pytest.approx(again["accuracy"], abs=1.5 / len(y))
        assert net.training["log_loss"] == pytest.approx(again["log_loss"], rel=1e-5)


def test_a_regression_takes_no_short_cut_to_its_loss(images):
    x = images[0]
    y = x[:, :50].mean(axis=1)
    alone, tested = (
        rankstream.train(x, y, hidden=256, epochs=2, test=test)
        for test in (None, (x[:100], y[:100]))
    )
    assert tested.rank
    assert tested.loss == pytest.approx(alone.loss, rel=1e-7)


@pytest.fixture(scope="module")
def repeated_bytes():
    """Thirty columns, each 24 times, and a target that is exactly linear in them."""
    random = np.random.default_rng(0)
    causes = random.integers(0, 256, (20_000, 30), np.uint8)
    return causes.repeat(24, axis=1), causes @ random.normal(size=30)


@pytest.mark.filterwarnings("ignore::rankstream.ToleranceWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"epochs": 30, "precision": "int16"},
        {"epochs": 1, "optimizer": "sgd", "learning_rate": 0.036, "momentum": 0, "l2": 0}
        | {"batch_size": 2000, "schedule": "constant"},
    ],
)
def test_a_close_regression_reports_the_loss_of_the_saved_network(repeated_bytes, settings):
    x, y = repeated_bytes
    net = rankstream.train(x, y, hidden=[], rank=32, **settings)
    square = np.mean((net.predict(x) - y) ** 2)
    assert square < 1e-5 * y.var()
    assert net.loss == pytest.approx(square / y.var() / 2, rel=0.01, abs=0)
    assert net.training["rmse"] == pytest.approx(np.sqrt(square), rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [{}, {"hidden": 256, "epochs": 20, "rank": 32}, {"hidden": [], "epochs": 30, "rank": 32}],
)
def test_rounding_is_given_up_as_a_regression_gets_close(repeated_bytes, settings):
    net = rankstream.train(*repeated_bytes, **settings)
    assert net.rank
    assert net.tolerance_met


def test_a_rounded_basis_is_as_accurate_and_its_lean_counts_as_error(images):
    x, y = images
    rounded, exact = (
        rankstream.train(x, y, hidden=256, epochs=2, precision=precision)
        for precision in ("auto", "float32")
    )
    assert rounded.rank == exact.rank
    assert rounded.loss == pytest.approx(exact.loss, rel=0.01)
    assert rounded.error >= 0.95 * exact.error


def test_a_resumed_run_rounds_its_basis_alike(images, tmp_path):
    options = {"hidden": 256, "epochs": 2, "checkpoint": tmp_path / "run"}
    whole = rankstream.train(*images, hidden=256, epochs=2)
    rankstream.train(*images, **options, progress=lambda now: now.done < 170)
    resumed = rankstream.train(*images, **options, resume=True)
    np.testing.assert_array_equal(resumed.layers[0].weight, whole.layers[0].weight)


def test_sparse_rows_are_scored_with_the_decay_that_they_owed():
    x = scipy.sparse.random_array((3000, 5000), density=0.002, rng=0, format="csr")
    y = (x[:, :2500].sum(axis=1) > x[:, 2500:].sum(axis=1)).astype(int)
    net = rankstream.train(x, y, epochs=2, l2=0.003, threads=2)
    assert net.sparse_steps
    assert net.loss == pytest.approx(plain_loss(net, x.toarray(), y), rel=1e-5)
    assert net.training["accuracy"] == net.score(x, y)


@pytest.mark.parametrize("seed", range(3))
def test_one_epoch_notices_a_label_that_shifts_many_pixels_a_little(seed):
    folder = Path(os.environ.get("FASHION", "/usr/share/datasets/fashion-mnist"))
    packed = (folder / "train-images-idx3-ubyte.gz").read_bytes()
    pixels = np.frombuffer(gzip.decompress(packed), np.uint8, offset=16).reshape(-1, 784)
    random = np.random.default_rng(100 + seed)
    pattern = np.zeros(784, np.int16)
    pattern[random.choice(784, 60, replace=False)] = random.choice([-2, 2], 60)
    y = random.integers(0, 2, len(pixels))
    x = (np.clip(pixels, 2, 253) + np.outer(2 * y - 1, pattern).astype(np.int16)).astype(np.uint8)
    ours, dense = (rankstream.train(x, y, epochs=1, seed=seed, dense=d) for d in (False, True))
    assert ours.remainder_gain > 0.0125
    assert ours.training["accuracy"] > dense.training["accuracy"] - 0.04
