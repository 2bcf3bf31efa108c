import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def catches_interrupts(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGINT - 1) & 1


def test_five_epochs_and_five_more_are_ten(run, table):
    flags = ["train", table, "--epochs", 10, "--checkpoint", "c", "-o", "m"]
    assert run.json(*flags, "--stop-after", 5)["steps"] == 10
    assert not Path("m").exists()
    assert "10 steps" in run("inspect", "c").stdout
    assert "--epochs is 11, not 10" in run(*flags, "--resume", "--epochs", 11, status=2).stderr
    run(*flags, "--resume")
    assert Path("m").read_bytes() == run.model_bytes(table, "--epochs", 10)


@pytest.mark.parametrize("optimizer", ["adam", "gd"])
def test_a_killed_run_resumes_to_the_same_bytes(run, wide, optimizer):
    flags = [wide, "--optimizer", optimizer, "--epochs", 600, "--rank", 30]
    command = run.command("train", *flags, "--threads", 2, "--checkpoint", "c", "-o", "m")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        wait_for(Path("c").exists)
        process.kill()
    resumed = run.model_bytes(*flags, "--threads", 1, "--checkpoint", "c", "--resume")
    assert resumed == run.model_bytes(*flags, "--threads", 2)


def test_ctrl_c_saves_even_without_a_checkpoint_flag(run, wide):
    flags = [wide, "--epochs", 100, "--dense"]
    with subprocess.Popen(
        run.command("train", *flags, "-o", "m"), stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: catches_interrupts(process))
        process.send_signal(signal.SIGINT)
        assert b"m.checkpoint" in process.communicate()[1]
    assert process.returncode == 130
    assert not Path("m").exists()
    run("train", *flags, "-o", "m", "--resume")
    assert Path("m").read_bytes() == run.model_bytes(*flags)
    assert not Path("m.checkpoint").exists()


def test_a_full_disk_leaves_the_old_files_whole(run, table):
    def shrink():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    run("train", table, "--checkpoint", "c", "-o", "m")
    run("export", "m", "-o", "out.c")
    Path("out.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in (
        ["train", table, "--seed", 1, "-o", "m"],
        ["train", table, "--seed", 1, "--checkpoint", "c", "-o", "m"],
        ["predict", "m", table, "--probabilities", "-o", "out.csv"],
        ["export", "m", "-o", "out.c"],
    ):
        assert "writing failed" in run(*command, status=1, preexec_fn=shrink).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_model_of_format_1_still_predicts_the_same(run, root):
    fixtures = root / "tests/fixtures"
    answer = run.json(
        "predict", fixtures / "model-1.safetensors", fixtures / "table.csv", "--probabilities"
    )
    expected = np.loadtxt(fixtures / "probabilities-1.txt")
    np.testing.assert_allclose(answer["probabilities"], expected, atol=1e-6)
    assert answer["classes"] == ["libre", "scellé"]


def test_the_checkpoint_of_format_1_ends_near_that_model(run, root):
    fixtures = root / "tests/fixtures"
    shutil.copy(fixtures / "checkpoint-1.safetensors", "c")
    flags = (fixtures / "flags.txt").read_text().split()
    run("train", fixtures / "table.csv", *flags, "--checkpoint", "c", "--resume", "-o", "m")
    answer = run.json("predict", "m", fixtures / "table.csv", "--probabilities")
    expected = np.loadtxt(fixtures / "probabilities-1.txt")
    np.testing.assert_allclose(answer["probabilities"], expected, atol=0.1)


def test_a_forgotten_resume_keeps_the_unfinished_run(run, table):
    flags = ["train", table, "--epochs", 10, "--checkpoint", "c", "-o", "m"]
    run(*flags, "--stop-after", 8)
    unfinished = Path("c").read_bytes()
    assert "c.old" in run(*flags).stderr
    assert Path("c.old").read_bytes() == unfinished
    assert "c.old" not in run(*flags).stderr


def test_a_resumed_run_claims_no_speedup(run, table):
    run("train", table, "--epochs", 9, "--stop-after", 8, "-o", "m")
    assert (
        run.json("train", table, "--epochs", 9, "--resume", "--compare", "-o", "m")["speedup"]
        is None
    )


def test_a_checkpoint_of_format_1_resumes_inside_a_window(run, root):
    fixtures = root / "tests/fixtures"
    shutil.copy(fixtures / "checkpoint-gd-1.safetensors", "c")
    flags = "--optimizer", "gd", "--hidden", 5, "--rank", 2, "--epochs", 60, "--tolerance", 0.5
    flags += "--checkpoint", "c", "--resume"
    report = run.json("train", fixtures / "table.csv", *flags, "-o", "m")
    assert report["objective"] < 0.5  # The release that saved it got to 0.488.
