import gzip
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

FASHION = Path(os.environ.get("FASHION", "/usr/share/datasets/fashion-mnist"))


def test_fashion_mnist_is_streamed_to_its_accuracy(run):
    report = run.json(
        *("train", FASHION / "train-images-idx3-ubyte.gz", "-o", "m"),
        *("--labels", FASHION / "train-labels-idx1-ubyte.gz"),
        *("--test", FASHION / "t10k-images-idx3-ubyte.gz"),
        *("--test-labels", FASHION / "t10k-labels-idx1-ubyte.gz"),
        *("--epochs", 20, "--batch-size", 200, "--threads", 2),
    )
    assert (report["rows"], report["features"], report["scale"]) == (60000, 784, "shared")
    assert report["test"]["accuracy"] >= 0.885
    assert report["rank"] <= 256
    assert 0 < report["error"] <= report["tolerance"] == 0.025
    assert (report["tolerance_met"], report["evidence"]) == (True, "measured")


def test_gd_from_bare_tensors_matches_numpy(run):
    random = np.random.default_rng(3)
    x, y = random.normal(size=(50, 7)), random.normal(size=(50, 2))
    shapes = {"0.weight": (5, 7), "0.bias": (5,), "1.weight": (2, 5), "1.bias": (2,)}
    start = {f"layers.{name}": random.normal(size=shape) / 3 for name, shape in shapes.items()}
    np.save("x.npy", x)
    np.save("y.npy", y)
    save_file(start, "start")
    flags = ["--scale", "none", "--optimizer", "gd", "--learning-rate", 0.1, "--l2", 0.01]
    flags += ["--epochs", 30, "--activation", "tanh", "--init", "start", "--dense"]
    report = run.json("train", "x.npy", "--labels", "y.npy", *flags, "-o", "m")

    weights = list(start.values())
    for _ in range(30):
        hidden = np.tanh(x @ weights[0].T + weights[1])
        miss = (hidden @ weights[2].T + weights[3] - y) / len(x)
        back = miss @ weights[2] * (1 - hidden**2)
        slopes = [back.T @ x, back.sum(axis=0), miss.T @ hidden, miss.sum(axis=0)]
        weights = [w - 0.1 * (g + 0.01 * w) for w, g in zip(weights, slopes, strict=True)]
    saved = load_file("m")
    for name, expected in zip(start, weights, strict=True):
        np.testing.assert_allclose(saved[name], expected, atol=2e-6)
    assert (report["rank"], report["tolerance"], report["tolerance_met"]) == (None, None, None)


def test_the_model_is_plain_safetensors_without_timings(run, table):
    run("train", table, "--hidden", "8,4", "-o", "m")
    with safe_open("m", "numpy") as file:
        metadata = json.loads(file.metadata()["rankstream"])
        assert file.get_tensor("layers.0.weight").shape == (8, 6)
    assert (metadata["format"], metadata["kind"]) == (3, "network")
    assert metadata["activations"] == ["relu", "relu", "softmax"]
    assert metadata["classes"] == ["libre", "scellé"]
    assert "seconds" not in metadata["report"]
    assert run.json("inspect", "m")["report"] == metadata["report"]
    assert "site=dale, east" in run("inspect", "m").stdout


def test_compare_prints_both_runs_and_saves_the_streamed_one(run, wide):
    flags = ["train", wide, "--epochs", 20, "--rank", 12, "-o", "m"]
    report = run.json(*flags, "--compare")
    assert run.json("inspect", "m")["report"]["rank"] == 12
    assert report["dense"]["objective"] == run.json(*flags, "--dense")["objective"]
    assert "Dense time" in run(*flags, "--compare").stdout


def test_a_missed_tolerance_gives_exit_3_only_if_the_user_set_it(run, wide):
    flags = ["train", wide, "--epochs", 5, "--rank", 2, "-o", "m"]
    assert run.json(*flags)["tolerance_met"] is False
    assert run.json(*flags, "--tolerance", 0.02, status=3)["tolerance_met"] is False
    assert "ABOVE" in run("inspect", "m").stdout


def test_failures_never_touch_the_old_model(run, table):
    run("train", table, "--epochs", 1, "-o", "m")
    old = Path("m").read_bytes()
    np.save("huge.npy", 1e6 + np.random.default_rng(0).normal(size=(40, 4)))
    diverging = ["--scale", "none", "--task", "regress", "--optimizer", "sgd", "--learning-rate", 1]
    assert "diverged at step" in run("train", "huge.npy", *diverging, "-o", "m", status=1).stderr
    Path("cut.csv.gz").write_bytes(gzip.compress(table.read_bytes())[:-20])
    assert "cut.csv.gz" in run("train", "cut.csv.gz", "-o", "m", status=2).stderr
    assert Path("m").read_bytes() == old


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--epochs", "-1"], "--epochs is '-1'"),
        (["--epochs", "2.5"], "whole number"),
        (["--learning-rate", "nan"], "--learning-rate"),
        (["--hidden", "10,,5"], "--hidden"),
        (["--hidden", "1000000,1000000"], "MiB"),
        (["--optimizer", "lbfgs"], "adam, sgd, gd"),
        (["--threads", "0"], "--threads"),
        (["--bogus"], "--help"),
        (["--test", "absent.csv"], "absent.csv"),
        (["--test-labels", "table.csv"], "--test"),
        (["--labels", "table.csv", "--target", "state"], "one of them"),
        (["--init", "table.csv"], "not a safetensors file"),
        (["--checkpoint", "table.csv"], "would be lost"),
        (["--resume"], "no checkpoint"),
    ],
)
def test_bad_usage_is_named(run, table, flags, cause):
    done = run("train", table, "-o", "m", *flags, status=2)
    assert cause in done.stderr
    assert not done.stdout
    assert not Path("m").exists()


def test_a_bad_output_path_is_refused_before_the_data_is_read(run, table):
    assert "cannot be written" in run("train", "absent.csv", "-o", "no/m", status=2).stderr
    assert "would be lost" in run("train", table, "-o", f"./{table}", status=2).stderr


def test_progress_shows_on_a_terminal_only(run, table):
    controller, terminal = pty.openpty()
    command = run.command("train", table, "-o", "m")
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"training [" in os.read(controller, 1 << 16)
    assert "training [" not in run("train", table, "-o", "m").stderr


@pytest.mark.parametrize("command", ["train", "predict", "inspect", "export"])
def test_help_has_an_example(run, command):
    assert f"Example:\n  rankstream {command}" in run(command, "--help").stdout


def test_a_long_run_on_few_rows_stays_dense(run):
    with gzip.open(FASHION / "t10k-images-idx3-ubyte.gz") as file:
        pixels = np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)[:5000]
    np.save("few.npy", np.column_stack([pixels, pixels[:, 400] // 26]))
    flags = "--schedule", "constant", "--epochs", 200, "--batch-size", 200, "--stop-after", 1
    report = run.json("train", "few.npy", *flags, "-o", "m")
    assert report["rank"] is None
    assert "at rank 128" in report["note"]
