"""`fit` as a command, and what takes its file."""

import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open

QUICK = "--effort", "quick"


@pytest.fixture
def files(run, orders):
    orders[:1200].to_csv("orders.csv", index=False)
    orders[1200:].to_csv("later.csv", index=False)
    return "orders.csv", "--test", "later.csv"


def test_every_kind_of_column_is_learned_and_reported(run, files, orders):
    report = run.json("fit", *files, "-o", "m")
    assert report["test"]["rmse"] < 0.6 * report["linear"]["rmse"] < report["baseline"]["rmse"]
    assert report["test"]["r2"] > 0.9
    assert report["baseline"]["rmse"] == pytest.approx(orders["total"][:1200].std(), rel=0.01)
    assert (report["rows"], report["error"]) == (1200, report["validation"]["rmse"])
    assert 0 <= report["optimism"] < 0.1 * report["error"]
    assert sum(member["weight"] for member in report["members"]) == pytest.approx(1)
    noise = report["importance"].pop("noise")
    assert set(report["importance"]) == set(orders.columns) - {"noise", "total"}
    assert 5 * abs(noise) < min(report["importance"].values())
    assert run.json("predict", "m", "later.csv")["score"] == report["test"]
    with safe_open("m", "numpy") as file:
        saved = json.loads(file.metadata()["rankstream"])
    assert (saved["format"], saved["kind"]) == (3, "ensemble")
    shown = run("inspect", "m").stdout
    for words in "ensemble, format 3", "Linear model", "are optimistic", "placed":
        assert words in shown


def test_the_terminal_has_the_verdict_first_and_the_candidates_last(run, orders):
    orders.assign(total=orders["total"] > 4).to_csv("t.csv", index=False)
    said = run("fit", "t.csv", *QUICK, "-o", "m").stdout
    titles = "The cross-validated log loss", "Constant answer", "best F1", "Candidates", "Rank"
    assert sorted(titles, key=said.index) == list(titles)


def test_probabilities_are_calibrated(run):
    random = np.random.default_rng(1)
    x = random.normal(size=(8000, 4))
    chance = 1 / (1 + np.exp(1.5 - 2 * np.abs(x[:, 0])))
    np.save("rows.npy", np.c_[x, random.random(8000) < chance][:4000])
    np.save("new.npy", x[4000:])
    report = run.json("fit", "rows.npy", *QUICK, "-o", "m")
    assert max(abs(part["predicted"] - part["observed"]) for part in report["calibration"]) < 0.1
    given = np.array(run.json("predict", "m", "new.npy", "--probabilities")["probabilities"])
    assert np.abs(given[:, 1] - chance[4000:]).mean() < 0.03


def test_groups_keep_relatives_from_flattering_the_score(run):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.normal(size=(60, 4)).repeat(10, axis=0), columns=[*"abc", "y"])
    frame.insert(0, "patient", [f"p{i // 10}" for i in range(600)])
    frame.to_csv("t.csv", index=False)
    assert run.json("fit", "t.csv", *QUICK, "--groups", "none", "-o", "m")["validation"]["r2"] > 0.8
    report = run.json("fit", "t.csv", *QUICK, "--groups", "patient", "-o", "m")
    assert report["validation"]["r2"] < 0.15
    frame[["a", "b", "c"]].to_csv("new.csv", index=False)
    assert run.json("predict", "m", "new.csv")["rows"] == 600


def test_time_order_judges_on_later_rows_and_trains_on_the_latest(run):
    random = np.random.default_rng(3)
    day = random.permutation(1000)
    walk = random.normal(size=1000).cumsum()
    frame = pd.DataFrame({"day": day + 0.5, "x": random.normal(size=1000), "y": walk[day]})
    frame.to_csv("t.csv", index=False)
    mixed = run.json("fit", "t.csv", *QUICK, "-o", "m")["validation"]
    later = run.json("fit", "t.csv", *QUICK, "--time-order", "day", "-o", "m")["validation"]
    assert later["rmse"] > 2 * mixed["rmse"]
    assert later["rows"] == 500


def test_words_are_learned_where_train_says_to_use_fit(run):
    random = np.random.default_rng(4)
    filler = [a + b for a in "bdgklm" for b in ("an", "ot", "ir", "ex")]
    lines = ["note,mood"]
    for i in range(400):  # Only the order of two words tells the classes apart.
        words = [
            *random.choice(filler, 3),
            ("not bad", "bad not")[i % 2],
            *random.choice(filler, 2),
        ]
        lines.append(f"{' '.join(words)},{('glad', 'sad')[i % 2]}")
    Path("t.csv").write_text("\n".join(lines))
    assert "Use fit" in run("train", "t.csv", "-o", "m", status=2).stderr
    assert run.json("fit", "t.csv", "-o", "m")["validation"]["accuracy"] > 0.98
    Path("new.csv").write_text('note\n"Honestly: NOT bad, at all"\nwas bad; not again\n')
    assert run("predict", "m", "new.csv").stdout.split() == ["mood", "glad", "sad"]
    assert "'note'" in run("export", "m", "-o", "m.onnx", status=2).stderr


@pytest.mark.parametrize("command", ["fit", "train"])
def test_copy_passes_cells_through_as_they_were_written(run, table, command):
    run(command, table, "-o", "m")
    ids = ["007", "12345678901234567890", "NA", "", "1e3", "=1+1", "a,b"]
    frame = pd.read_csv(table, dtype=str)[:7].assign(key=ids, depth="2.50")
    text = frame.to_csv(index=False).encode()
    said = run("predict", "m", "-", "--copy", "key,depth", "--copy", "state", input=text).stdout
    Path("out.csv").write_text(said)
    answers = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert list(answers) == ["key", "depth", "true_state", "state"]
    assert list(answers["key"]) == [*ids[:5], "'=1+1", "a,b"]
    assert set(answers["depth"]) == {"2.50"}
    assert run.json("predict", "m", "-", "--copy", "key", input=text)["copied"] == {"key": ids}
    assert "--copy" in run("predict", "m", table, "--copy", "key", status=2).stderr


def test_ctrl_c_writes_the_best_model_so_far(run, orders):
    pd.concat([orders] * 8).to_csv("t.csv", index=False)
    command = run.command("fit", "t.csv", "--effort", "thorough", "--threads", 1, "-o", "m")
    for wait in 1, 2, 4, 8, 16:  # Until the signal comes after the first round.
        with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            time.sleep(wait)
            process.send_signal(signal.SIGINT)
            process.communicate()
        if Path("m").exists():
            break
    assert process.returncode == 130
    assert run.json("inspect", "m")["report"]["stop"] == "cancelled"
    assert run.json("predict", "m", "t.csv")["score"]["r2"] > 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--folds", 1], "--folds is 1"),
        (["--folds", 61], "Give --folds 60"),
        (["--groups", "site", "--folds", 4], "3 groups"),
        (["--groups", "state"], "is the target"),
        (["--groups", "nowhere"], "no column 'nowhere' for --groups"),
        (["--time-order", "site"], "needs numbers or dates"),
        (["--families", "forests"], "linear, networks, trees"),
        (["--time-limit", 0], "--time-limit is 0"),
        (["--cross-validated", "m"], "would be lost"),
        (["--scale", "none"], "fit scales the columns itself"),
        (["--memory-limit", "1M"], "Give --memory-limit"),
    ],
)
def test_bad_options_are_refused_before_any_work(run, table, flags, words):
    assert words in run("fit", table, *flags, "-o", "m", status=2).stderr
    assert not Path("m").exists()


def test_format_2_still_predicts_the_same(run, root):
    for name in "ensemble-2", "ensemble-words-2", "ensemble-bands-2":
        shutil.copy(root / f"tests/fixtures/{name}.safetensors", "m")
        wanted = pd.read_csv(root / f"tests/fixtures/{name}.csv")
        found = run.json("predict", "m", root / f"tests/fixtures/{name}.csv")["predictions"]
        np.testing.assert_allclose(found, wanted["answer"], atol=1e-4)
