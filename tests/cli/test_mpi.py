"""Real Open MPI, on this machine alone."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--quiet"]
MPIRUN += ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
MPIRUN += ["--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"]
GD = ["--optimizer", "gd", "--epochs", 300, "--learning-rate", 0.01]


def launch(*words, status=0):
    done = subprocess.run([*MPIRUN, *map(str, words)], capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def train(run, count, *words):
    command = run.command("train", *words, "-o", "m", "--json")
    return json.loads(launch("-np", count, *command).stdout)


@pytest.mark.parametrize("method", [["--rank", 10], [], ["--dense"], ["--remainder", "drop"]])
def test_gd_has_one_objective_on_any_number_of_processes(run, wide, method):
    alone = run.json("train", wide, *GD, *method, "-o", "m")
    assert "bytes_sent" not in alone
    for count in (1, 2, 4) if "--rank" in method else (3,):
        shared = train(run, count, wide, *GD, *method)
        assert shared["objective"] == pytest.approx(alone["objective"], rel=1e-4)
        assert (shared["rows"], shared["rank"]) == (2000, alone["rank"])


def test_streamed_steps_send_only_their_small_gradients(run, wide):
    report = train(run, 2, wide, *GD, "--rank", 10, "--compare")
    dense_step, streamed_step = (2 * 4 * (100 * (inputs + 1) + 303) for inputs in (600, 10))
    assert report["dense"]["bytes_sent"] == pytest.approx(300 * dense_step, rel=0.01)
    streamed = report["streamed_steps"]
    whole = report["checks"] + 1 + 300 - streamed
    assert 0 < report["bytes_sent"] - whole * dense_step - streamed * streamed_step < 4 * dense_step
    assert streamed > 250


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_mini_batches_learn_from_a_file_sorted_by_label(run, wide, optimizer):
    table = np.load(wide)
    np.save("test.npy", table[:400])
    np.save("sorted.npy", table[400:][table[400:, -1].argsort()])
    flags = ["sorted.npy", "--optimizer", optimizer, "--epochs", 10, "--rank", 16]
    flags += ["--test", "test.npy", "--early-stopping", "--class-weights", "balanced"]
    alone, shared = run.json("train", *flags, "-o", "m"), train(run, 3, *flags)
    for rows in "test", "validation":
        assert shared[rows]["accuracy"] == pytest.approx(alone[rows]["accuracy"], abs=0.01)
        assert (
            np.sum(shared[rows]["confusion"], axis=1).tolist()
            == np.sum(alone[rows]["confusion"], axis=1).tolist()
        )
    score = run.json("predict", "m", "test.npy")["score"]
    assert shared["test"] == score | {"log_loss": pytest.approx(score["log_loss"], rel=1e-12)}
    assert shared["test"]["accuracy"] > 0.9


def test_an_untidy_table_gets_the_same_preprocessing_and_warnings(run, table):
    lines = table.read_text().splitlines()
    lines[50] = lines[50][lines[50].index(",") :]
    lines[40] = "-9999" + lines[40][lines[40].index(",") :]
    table.write_text("\n".join(lines))
    flags = [table, "--target", "load", *GD]
    alone, shared = run.json("train", *flags, "-o", "alone"), train(run, 4, *flags)
    assert shared["warnings"] == alone["warnings"] != []
    assert shared["training"] == pytest.approx(alone["training"], rel=1e-4)
    for name, tensor in load_file("alone").items():
        np.testing.assert_allclose(load_file("m")[name], tensor, atol=1e-4)


def test_more_processes_than_rows(run):
    np.save("tiny.npy", [[0.5, 1, 0], [2, 0.3, 1], [3, 7, 1]])
    flags = ["tiny.npy", "--epochs", 20, "--rank", 1]
    alone = run.json("train", *flags, "-o", "m")
    assert train(run, 4, *flags)["objective"] == pytest.approx(alone["objective"], rel=1e-3)


def test_each_process_reads_only_its_own_rows(run, wide):
    table = np.load(wide)
    for number, others in enumerate([slice(1000, None), slice(1000)]):
        part = table.copy()
        part[others] = np.inf
        np.save(f"part{number}.npy", part)
    flags = [*GD, "--rank", 10, "--json"]
    first = run.command("train", "part0.npy", *flags, "-o", "first")
    second = run.command("train", "part1.npy", *flags, "-o", "second")
    report = json.loads(launch("-np", 1, *first, ":", "-np", 1, *second).stdout)
    assert report["objective"] == train(run, 2, wide, *GD, "--rank", 10)["objective"]
    assert Path("first").exists()
    assert not Path("second").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["absent.npy"], "On process 1 of 0 to 2: absent.npy: cannot be read"),
        (["short.npy"], "1999 rows of 601 columns here, but 2000 rows"),
        (["wide.npy", "--seed", 1], "settings, columns or classes differ"),
        (["wide.npy", "--validation", 0.5], "not doing the same work"),
        (["wide.npy", "--nonsense"], "is not a flag"),
    ],
)
def test_trouble_on_one_process_stops_all_with_one_message(run, wide, flags, message):
    np.save("short.npy", np.load(wide)[1:])
    good, bad = (["-np", 1, *run.command("train", *words, "-o", "m")] for words in ([wide], flags))
    stderr = launch(*good, ":", *bad, ":", *good, status=2).stderr
    assert stderr.count("error:") == 1
    assert message in stderr
    assert not Path("m").exists()


def test_a_bad_cell_and_divergence_are_each_reported_once(run, wide):
    table = np.load(wide)
    table[1700, 5] = np.inf
    np.save("bad.npy", table)
    for words, status, message in (
        (["bad.npy"], 2, "row 1701, column 6: inf"),
        ([wide, "--test", "bad.npy"], 2, "row 1701, column 6: inf"),
        ([wide, "--optimizer", "gd", "--learning-rate", 1e6], 1, "--learning-rate"),
    ):
        stderr = launch("-np", 3, *run.command("train", *words, "-o", "m"), status=status).stderr
        assert stderr.count("error:") == 1
        assert message in stderr


@pytest.mark.parametrize("optimizer", ["gd", "adam"])
def test_a_run_goes_on_after_a_process_is_killed(run, wide, optimizer):
    epochs = 3000 if optimizer == "gd" else 150
    flags = [wide, "--optimizer", optimizer, "--epochs", epochs, "--rank", 12, "--hidden", 32]
    flags += ["--precision", "float32"]  # bfloat16 would magnify the other order of the sums.
    whole = run.json("train", *flags, "-o", "whole")
    flags += ["--checkpoint", "c"]
    words = [*MPIRUN, "-np", "3", *run.command("train", *flags, "-o", "m")]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as launcher:
        while not Path("c").exists() and launcher.poll() is None:
            time.sleep(0.005)
        children = subprocess.check_output(["pgrep", "-P", str(launcher.pid)]).split()
        os.kill(int(children[-1]), signal.SIGKILL)
        assert launcher.wait(60) != 0
    assert not Path("m").exists()
    launch(
        "-np", 2, *run.command("train", *flags, "-o", "m", "--resume", "--stop-after", epochs // 3)
    )
    resumed = run.json("train", *flags, "-o", "m", "--resume")
    assert resumed["objective"] == pytest.approx(whole["objective"], rel=1e-3)


def test_a_plain_run_and_the_python_module_leave_mpi_alone(run, wide, root):
    broken = os.environ | {"OMPI_MCA_pml": "nonexistent"}  # MPI could not start with this.
    run("train", wide, "--epochs", 1, "-o", "m", env=broken)
    apart = broken | {"OMPI_COMM_WORLD_RANK": "1", "RANKSTREAM_MPI": "0"}
    assert "bytes_sent" not in run.json("train", wide, "--epochs", 1, "-o", "m", env=apart)
    (module,) = (root / "build/python/rankstream").glob("_core*.so")
    assert b"libmpi" not in subprocess.check_output(["ldd", module])


def test_a_stale_copy_of_a_text_is_refused(run):
    rows = [f"{i % 7},{i % 5},{i % 2}\n" for i in range(40)]
    Path("new.csv").write_text("".join(rows))
    Path("old.csv").write_text("".join(reversed(rows)))
    new, old = (
        ("-np", 1, *run.command("train", name, "-o", "m")) for name in ("new.csv", "old.csv")
    )
    assert "other cells" in launch(*new, ":", *old, status=2).stderr


def test_sparse_steps_are_those_of_one_process(run):
    random = np.random.default_rng(4)
    x = random.random((900, 600)) * (random.random((900, 600)) < 0.02)
    np.save("sparse.npy", np.column_stack([x, x[:, :300].sum(axis=1) > x[:, 300:].sum(axis=1)]))
    alone = run.json("train", "sparse.npy", "--epochs", 5, "-o", "m")
    shared = train(run, 3, "sparse.npy", "--epochs", 5)
    assert shared["sparse_steps"] == alone["steps"]
    assert shared["objective"] == pytest.approx(alone["objective"], rel=1e-3)


@pytest.mark.parametrize("flags", [[], ["--time-order", "placed"]])
def test_fit_has_the_same_bytes_on_any_number_of_processes(run, orders, flags):
    orders.to_csv("t.csv", index=False)
    words = "fit", "t.csv", "--effort", "quick", *flags, "--json", "-o"
    run(*words, "alone")
    assert json.loads(launch("-np", 3, *run.command(*words, "shared")).stdout)["processes"] == 3
    assert Path("shared").read_bytes() == Path("alone").read_bytes()
