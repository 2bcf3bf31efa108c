"""What goes wrong around a run: files that change, streams that close, and other launchers."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def change_after_reading(run, words, change):
    """Stops the program once it has said what it read, and lets it go on after the change."""
    with subprocess.Popen(
        run.command(*words), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stderr.readline().startswith("read:")
        process.send_signal(signal.SIGSTOP)
        change()
        process.send_signal(signal.SIGCONT)
        return process.stderr.read(), process.wait(120)


@pytest.mark.parametrize("change", ["emptied", "rewritten"])
@pytest.mark.parametrize("command", ["train", "fit", "predict"])
def test_a_file_that_changes_under_a_run_ends_it_with_a_message(run, command, change):
    x = np.random.default_rng(0).standard_normal((200_000, 100), np.float32)
    np.save("x.npy", x)
    np.save("few.npy", x[:50])
    run("train", "few.npy", "--hidden", 2000, "--epochs", 1, "-o", "m")
    words = ["m", "x.npy"] if command == "predict" else ["x.npy", "--memory-limit", "150M"]

    def spoil():
        with Path("x.npy").open("r+b") as file:
            file.truncate(0) if change == "emptied" else np.save(file, x[::-1])

    said, status = change_after_reading(run, [command, *words, "-o", "out"], spoil)
    assert status == 1, said
    assert "x.npy" in said.splitlines()[-1]
    assert "changed" in said.splitlines()[-1]
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["train", "fit"])
@pytest.mark.parametrize("stream", ["closed", "broken", "full"])
def test_a_lost_standard_error_does_not_cost_the_model(run, table, command, stream):
    run(command, table, "-o", "expected")
    reader, writer = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("w") as full:
        options = {
            "closed": {"preexec_fn": lambda: os.close(2)},
            "broken": {"stderr": writer},
            "full": {"stderr": full},
        }
        subprocess.run(
            run.command(command, table, "-o", "m"),
            stdout=subprocess.DEVNULL,
            check=True,
            **options[stream],
        )
    os.close(writer)
    assert Path("m").read_bytes() == Path("expected").read_bytes()


def test_a_failed_checkpoint_does_not_cost_the_model(run, wide):
    words = ["train", wide, "--epochs", 300, "--dense"]
    Path("folder").mkdir()
    with subprocess.Popen(
        run.command(*words, "--checkpoint", "folder/c", "-o", "m"),
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
    ) as process:
        while not Path("folder/c").exists() and process.poll() is None:
            pass
        Path("folder").rename("gone")
        assert "checkpoint is not up to date" in process.stderr.read()
    assert process.returncode == 0
    assert Path("m").read_bytes() == run.model_bytes(*words[1:])


@pytest.mark.parametrize(
    "variables",
    [
        {"PMI_RANK": "0", "PMI_SIZE": "4"},
        {"MV2_COMM_WORLD_RANK": "1"},
        {"SLURM_PROCID": "0", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"},
        {"SLURM_PROCID": "3", "SLURM_NTASKS": "4"},
    ],
)
def test_copies_from_another_launcher_are_refused(run, table, variables):
    environment = os.environ | variables
    assert "RANKSTREAM_MPI=0" in run("train", table, "-o", "m", status=2, env=environment).stderr
    assert not Path("m").exists()
    run("train", table, "-o", "m", env=environment | {"RANKSTREAM_MPI": "0"})


def test_a_batch_script_is_one_process(run, table):
    run("train", table, "-o", "m", env=os.environ | {"SLURM_PROCID": "0", "SLURM_NTASKS": "8"})
    assert Path("m").exists()


def test_a_program_without_its_plug_in_says_how_to_read_parquet(run):
    pd.DataFrame({"x": [1.5, 2.5], "y": [0, 1]}).to_parquet("t.parquet")
    shutil.copy(run.command()[0], "alone")
    done = subprocess.run(
        ["./alone", "train", "t.parquet", "-o", "m"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "rankstream[arrow]" in done.stderr
