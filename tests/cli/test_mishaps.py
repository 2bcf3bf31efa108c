"""What goes wrong around a run: files that change, streams that close, and other launchers."""

import contextlib
import gzip
import os
import resource
import shutil
import signal
import subprocess
import time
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
    assert "make PARQUET=ON" in done.stderr


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused_without_loss(run, *words, **options):
    before = files()
    said = run(*words, status=2, **options).stderr
    assert files() == before
    return said


@pytest.fixture
def writers(run, table, root):
    """For each kind of output, a command that lacks only its name."""
    np.save("cube.npy", np.random.default_rng(0).normal(size=(3, 4, 5)))
    formula = ["approximate", "x^2", "--domain", "x=0:1", "--pieces", 3]
    train, fit = ["train", table, "--epochs", 1], ["fit", table, "--effort", "quick"]
    run(*formula, "-o", "line")
    run(*train, "-o", "net")
    return {
        "train.out": [*train, "-o"],
        "train.page": [*train, "-o", "m", "--report"],
        "train.state": [*train, "-o", "m", "--checkpoint"],
        "fit.out": [*fit, "-o"],
        "fit.page": [*fit, "-o", "m", "--report"],
        "approximate.out": [*formula, "-o"],
        "decompose.out": ["decompose", "cube.npy", "--rank", 1, "-o"],
        "solve.npy": ["solve", root / "examples/problems/lasso.json", "-o"],
        **{f"export.{end}": ["export", "line", "-o"] for end in ("onnx", "c", "lp")},
    }


def test_an_output_replaces_its_own_kind_and_no_table(run, table, writers):
    for name, words in writers.items():
        shutil.copy(table, name)
        assert f"{name}: holds CSV" in refused_without_loss(run, *words, name)
        Path(name).write_bytes(b"")
        run(*words, name)
        run(*words, name)
    shutil.copy(table, "export.onnx.bounds.json")
    assert "bounds.json: holds" in refused_without_loss(run, "export", "line", "-o", "export.onnx")
    assert "is no checkpoint" in refused_without_loss(run, *writers["train.state"], "net")
    shutil.copy("net", "new.checkpoint")
    assert "is no checkpoint" in refused_without_loss(run, *writers["train.out"], "new")


def test_answers_replace_earlier_answers_and_no_other_table(run, table):
    run("train", table, "--epochs", 1, "-o", "m")
    for flags in ["--probabilities"], [], ["--copy", "site"], ["--copy", "site", "--probabilities"]:
        run("predict", "m", table, "-o", "answers.csv", *flags)
    assert Path("answers.csv").read_text().startswith("site,state,p_")
    for text in "name,town\nAda,Bath\n", "a;b\n1;2\n", "depth,state\n1,on\n", "1,2\n3,4\n":
        Path("other").write_text(text)
        assert "another table" in refused_without_loss(run, "predict", "m", table, "-o", "other")


def test_answers_replace_only_text_that_is_no_input(run, table):
    run("train", table, "--epochs", 1, "-o", "m")
    pd.read_csv(table).to_parquet("parquet")
    pd.read_csv(table).to_excel("workbook.xlsx")
    Path("archive").write_bytes(gzip.compress(table.read_bytes(), mtime=0))
    shutil.copy("m", "model")
    for name in "parquet", "workbook.xlsx", "archive", "model":
        assert "would be lost" in refused_without_loss(run, "predict", "m", table, "-o", name)
    Path("link").symlink_to(table)
    for words in ["predict", "m", "-", "-o"], ["fit", "-", "-o", "new", "--report"]:
        for name in table, "link":
            with table.open() as rows:
                assert "standard input" in refused_without_loss(run, *words, name, stdin=rows)
    Path("answers").write_text("earlier\n1\n")
    run("predict", "m", table, "-o", "answers")
    assert Path("answers").read_text() == run("predict", "m", table).stdout


def test_no_output_goes_into_a_folder_that_is_read(run, table):
    Path("parts/year=1").mkdir(parents=True)
    pd.read_csv(table).to_parquet("parts/year=1/part-0.parquet")
    Path("link").symlink_to("parts")
    for name in "parts/m", "link/year=1/m":
        assert "lies in the folder" in refused_without_loss(run, "fit", "parts/", "-o", name)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_unfinished_model_goes_beside_a_finished_one(run, orders, table, number):
    outputs = ["-o", "m.safetensors", "--report", "m.html"]
    run("fit", table, "--effort", "quick", *outputs)
    pd.concat([orders] * 4).to_csv("t.csv", index=False)
    shutil.copy(table, "m.unfinished.safetensors")
    before = files()
    command = run.command("fit", "t.csv", "--effort", "thorough", "--threads", 1, *outputs)
    for wait in 1, 2, 4, 8, 16:  # Until the signal comes after the first round.
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # pytest may run under nohup.
        ) as process:
            time.sleep(wait)
            process.send_signal(number)
            said = process.communicate()[1]
        assert files().items() >= before.items()
        if "so far" in said:
            break
    assert process.returncode == 130
    assert "saved in m.unfinished2.safetensors. m.safetensors is unchanged" in said
    assert run.json("inspect", "m.unfinished2.safetensors")["report"]["stop"] == "cancelled"
    assert Path("m.unfinished.html").exists()


def has_written_in(process, folder):
    with contextlib.suppress(OSError):
        opened = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(file.readlink().parent == folder and file.stat().st_size for file in opened)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_writing_leaves_only_the_earlier_file(run, number):
    x = np.random.default_rng(0).standard_normal((1_000_000, 3), np.float32)
    np.save("x.npy", x)
    np.save("few.npy", x[:50])
    run("train", "few.npy", "--hidden", 2000, "--epochs", 1, "-o", "m")
    folder = Path("out").resolve()
    folder.mkdir()
    (folder / "y.csv").write_text("earlier\n")
    if number == signal.SIGKILL:
        try:
            os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            pytest.skip("This file system has no nameless files.")
    with subprocess.Popen(
        run.command("predict", "m", "x.npy", "--threads", 1, "-o", "out/y.csv"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not has_written_in(process, folder):
            pass
        process.send_signal(number)
    assert process.returncode == -number
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"y.csv": "earlier\n"}


def test_a_full_disk_leaves_the_files_as_they_were(run, writers):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

    before = files()
    for name, words in writers.items():
        assert "writing failed" in run(*words, name, status=1, preexec_fn=fill).stderr
        assert files() == before
