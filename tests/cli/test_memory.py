"""Data past memory. With a limit, the files here are all too large to be held."""

import gzip
import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MIB = 2**20
# A child's peak counts the process that it was forked from, so a small one does the forking.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def peak(run, *words):
    return int(subprocess.check_output([sys.executable, "-c", PEAK, *run.command(*words)]))


def needed(run, *words):
    message = run("train", *words, "-o", "none", "--memory-limit", "1M", status=2).stderr
    assert not Path("none").exists()
    return int(re.search(r"needs (\d+) MiB.*--memory-limit \1M", message)[1])


def examples(rows, columns):
    random = np.random.default_rng(3)
    hidden = random.standard_normal((rows, 6), np.float32)
    x = hidden @ random.standard_normal((6, columns), np.float32)
    return np.column_stack([x, hidden[:, :3].argmax(axis=1).astype(np.float32)])


def write_idx(path, array):
    shape = np.array(array.shape, ">u4").tobytes()
    Path(path).write_bytes(b"\0\0\x0d\x02" + shape + array.astype(">f4").tobytes())


def write_text(path, table, line, head="", encoding="utf-8", copies=30):
    Path(path).write_bytes((head + "".join(map(line, table.tolist())) * copies).encode(encoding))


def csv_line(row):
    return ",".join(f"{x:.3f}" for x in row[:-1]) + f",{'öäü'[int(row[-1])]}\r\n"


def libsvm_line(row):
    return f"{row[-1]:g} " + " ".join(f"{j}:{x:.2f}" for j, x in enumerate(row[:-1], 1)) + "\n"


def frame_of(table):
    return pd.DataFrame(np.tile(table, (30, 1))).rename(columns=str)


def write_npz(path, table):
    with Path(path).open("wb") as file:
        np.savez(file, np.tile(table, (30, 1)))


WRITERS = {
    "npy": lambda path, x: np.save(path, np.tile(x, (30, 1))),
    "column order": lambda path, x: np.save(path, np.asfortranarray(np.tile(x, (30, 1)))),
    "float16": lambda path, x: np.save(path, np.tile(x, (30, 1)).astype(np.float16)),
    "idx": lambda path, x: write_idx(path, np.tile(x, (30, 1))),
    "csv": lambda path, x: write_text(path, x, csv_line, "\ufeff"),
    "utf-16": lambda path, x: write_text(path, x, csv_line, encoding="utf-16", copies=12),
    "libsvm": lambda path, x: write_text(path, x, libsvm_line, copies=12),
    "parquet": lambda path, x: frame_of(x).to_parquet(path),
    "npz": write_npz,
}


@pytest.fixture(autouse=True)
def scratch(run, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))
    yield
    assert not list(Path("scratch").iterdir())


@pytest.mark.parametrize("kind", WRITERS)
def test_the_size_that_is_named_suffices_and_gives_the_same_model(run, kind):
    WRITERS[kind]("data.npy", examples(1000, 200))
    flags = ["data.npy", "--epochs", 1, "--hidden", 8, "--dense", "--validation", 0.1]
    limit = needed(run, *flags)
    assert peak(run, "train", *flags, "--memory-limit", f"{limit}M", "-o", "m") <= limit * MIB
    assert Path("m").read_bytes() == run.model_bytes(*flags)
    assert limit < 50 + 24 * (kind == "parquet")  # Arrow's own library.


@pytest.mark.parametrize("kind", ["npy", "csv", "parquet"])
def test_the_packages_command_allows_for_python_and_pyarrow(run, packaged, kind):
    WRITERS[kind]("data.npy", examples(1000, 200))
    flags = ["data.npy", "--epochs", 1, "--hidden", 8, "--dense"]
    limit = needed(packaged, *flags)
    assert peak(packaged, "train", *flags, "--memory-limit", f"{limit}M", "-o", "m") <= limit * MIB
    assert Path("m").read_bytes() == run.model_bytes(*flags)


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "gd"])
def test_streamed_steps_from_a_gzipped_pipe_are_those_from_memory(run, optimizer):
    np.save("data.npy", examples(12000, 500))
    packed = gzip.compress(Path("data.npy").read_bytes(), 0)
    flags = ["--optimizer", optimizer, "--epochs", 12, "--rank", 8, "--hidden", 16]
    limited = run.model_bytes("-", *flags, "--memory-limit", "64MiB", input=packed)
    assert limited == run.model_bytes("data.npy", *flags)


def test_rounded_rows_keep_the_accuracy_the_limit_and_exact_resuming(run):
    np.save("data.npy", examples(150_000, 200))
    flags = ["train", "data.npy", "--epochs", 2, "--rank", 96, "--hidden", 16, "--threads", 2]
    limit = needed(run, *flags[1:])
    assert limit * MIB < 150_000 * 96 * 4 + 32 * MIB  # Floats would not fit.
    limited = [*flags, "--memory-limit", f"{limit}M"]
    assert peak(run, *limited, "-o", "m") <= limit * MIB
    run(*limited, "-o", "again", "--stop-after", 1)
    rounded = run.json(*limited, "-o", "again", "--resume")
    assert Path("again").read_bytes() == Path("m").read_bytes()
    exact = run.json(*flags, "-o", "exact")
    assert rounded["training"]["accuracy"] == pytest.approx(exact["training"]["accuracy"], abs=2e-3)
    assert rounded["objective"] == pytest.approx(exact["objective"], rel=5e-3)


def test_data_that_would_not_fit_stays_in_its_file_unasked(run):
    block = examples(1000, 1500)
    rows = np.lib.format.open_memmap("data.npy", "w+", np.float32, (120_000, 1501))
    rows[:1000] = block  # The rest is a hole in the file, which takes no disk.
    del rows

    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (600 * MIB, 600 * MIB))

    flags = ["--epochs", 1, "--rank", 4, "--hidden", 4, "--threads", 2, "-o", "m"]
    assert run.json("train", "data.npy", *flags, preexec_fn=confine)["rows"] == 120_000


def test_predict_takes_no_more_memory_for_ten_times_the_rows(run):
    table = examples(1000, 4)
    lines = [csv_line(row) for row in table.tolist()]

    def write(path, count):
        rows = (f"case-{i},{lines[i % 1000]}" for i in range(count))
        Path(path).write_text("name,a,b,c,d,y\n" + "".join(rows), encoding="utf-8")

    write("few.csv", 1000)
    run("train", "few.csv", "-o", "m")
    few = run.json("predict", "m", "few.csv", "--probabilities")
    peaks = []
    for count in 150_000, 1_500_000:
        write("many.csv", count)
        peaks.append(peak(run, "predict", "m", "many.csv", "--json", "-o", "answers.csv"))
    assert peaks[1] < peaks[0] + 4 * MIB
    assert Path("answers.csv").read_text().split()[1:] == few["predictions"] * 1500
    write("many.csv", 150_000)
    many = run.json("predict", "m", "many.csv", "--probabilities")
    assert many["probabilities"] == few["probabilities"] * 150
    assert many["score"]["confusion"] == (150 * np.array(few["score"]["confusion"])).tolist()


def test_identifiers_are_left_out_without_being_held(run):
    rows = (f"case-{i},{i % 7},{i % 7 > 3}\n" for i in range(600_000))
    Path("data.csv").write_text("name,x,y\n" + "".join(rows))
    flags = ["train", "data.csv", "--epochs", 1, "--memory-limit", "80M", "-o", "m"]
    assert peak(run, *flags) <= 80 * MIB
    assert "'name': looks like an identifier" in run(*flags).stderr
    assert "more than the memory limit" in run(*flags, "--keep", "name", status=2).stderr


def test_a_bad_cell_far_down_is_named_and_spares_the_old_answers(run):
    table = np.tile(examples(1000, 50), (60, 1))
    np.save("good.npy", table[:1000])
    table[41_234, 7] = np.inf
    table[[20_000, 50_000], 3] = np.nan
    np.save("bad.npy", table)
    run("train", "good.npy", "--epochs", 1, "-o", "m")
    Path("answers").write_text("old")
    for words in (
        ["predict", "m", "bad.npy", "-o", "answers"],
        ["train", "bad.npy", "--memory-limit", "48M", "-o", "answers"],
    ):
        assert "row 41235, column 8: inf" in run(*words, status=2).stderr
    assert Path("answers").read_text() == "old"
    table[41_234, 7] = 0
    np.save("bad.npy", table)
    warning = "row 20001, column 4: the cell is missing, like 1 more"
    assert run("predict", "m", "bad.npy").stderr.count(warning) == 1


def test_the_temporary_file_goes_with_a_killed_process(run):
    words = run.command("train", "-", "--memory-limit", "40M", "-o", "m")
    with subprocess.Popen(words, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"1,2,3\n" * 2_000_000)
        process.stdin.flush()
        time.sleep(0.1)
        opened = [str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        process.send_signal(signal.SIGKILL)
    assert any("/scratch/" in path for path in opened)


def test_a_missing_temporary_folder_and_a_bad_size_are_explained(run):
    Path("data.csv").write_text("1,2,3\n" * 2_000_000)
    flags = ["train", "data.csv", "-o", "m", "--memory-limit"]
    failed = run(*flags, "40M", status=1, env=os.environ | {"TMPDIR": "nowhere"})
    assert "nowhere" in failed.stderr
    assert "Set TMPDIR" in failed.stderr
    for size in "lots", "0", "5X", "nan", "1e30G":
        assert "a size such as 500M" in run(*flags, size, status=2).stderr


def test_a_limit_never_turns_a_category_into_an_identifier(run):
    shops = np.random.default_rng(0).integers(0, 30_000, 150_000)
    Path("shops.csv").write_text("shop,x,y\n" + "".join(f"s{k},{k % 7},{k % 2}\n" for k in shops))
    flags = "shops.csv", "--epochs", 1, "--hidden", 4
    refusal = run("train", *flags, "--memory-limit", "40M", "-o", "m", status=2).stderr
    count, size = re.search(r"about (\d+) distinct.*--memory-limit (\d+M)", refusal).groups()
    assert int(count) == pytest.approx(len(set(shops)), rel=0.1)
    assert run.model_bytes(*flags, "--memory-limit", size) == run.model_bytes(*flags)


@pytest.mark.parametrize("kind", ["long notes", "many classes"])
def test_the_size_that_is_named_also_holds(run, kind):
    random = np.random.default_rng(0)
    rows = (
        f"{random.bytes(10_000).hex()}z,{i % 9},{i % 2}"
        if kind == "long notes"
        else f"{i % 7},{i % 9},c{i % 800}"
        for i in range(3000)
    )
    Path("data.csv").write_text("a,b,y\n" + "\n".join(rows))
    flags = "data.csv", "--epochs", 1, "--hidden", 4, "--validation", 0.2, "--compare", "--json"
    size = needed(run, *flags)
    assert peak(run, "train", *flags, "-o", "m", "--memory-limit", f"{size}M") < size * MIB


def test_predict_does_not_collect_unseen_categories(run):
    Path("data.csv").write_text("shop,y\n" + "".join(f"s{i % 7},{i % 7}\n" for i in range(200)))
    run("train", "data.csv", "-o", "m")
    Path("new.csv").write_text("shop\n" + "".join(f"t{i}\n" for i in range(800_000)) + "S3\n")
    assert peak(run, "predict", "m", "new.csv", "-o", "out.csv") < 50 * MIB
    assert Path("out.csv").read_text().endswith("\n3\n")


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_too_few_addresses_are_explained_at_once(run, table, kind):
    def limit():
        resource.setrlimit(kind, (150 * MIB, 150 * MIB))

    assert "ulimit" in run("train", table, "-o", "m", status=1, preexec_fn=limit).stderr


@pytest.mark.parametrize("shape", [(60_000, 300), (150_000, 12)])
def test_fit_stays_within_the_least_limit_that_it_names(run, shape):
    np.save("rows.npy", examples(*shape))
    words = "fit", "rows.npy", "--effort", "quick", "--folds", 2, "--threads", 2, "-o", "m"
    message = run(*words, "--memory-limit", "1M", status=2).stderr
    limit = int(re.search(r"--memory-limit (\d+)M", message)[1])
    assert peak(run, *words, "--memory-limit", f"{limit}M") < limit * MIB
    assert run.json("inspect", "m")["report"]["validation"]["accuracy"] > 0.95
