"""The package's command runs inside Python, but behaves as the native program does."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rankstream


def test_a_name_that_is_not_utf8_reaches_the_program(packaged, table):
    packaged("train", table, "-o", os.fsdecode(b"caf\xe9"))
    assert os.path.exists(b"caf\xe9")  # noqa: PTH110


def test_its_advice_names_flags_even_once_the_package_is_loaded(packaged):
    pq.write_table(pa.table({"x": [1.5, 2.5], "y": [0, 1]}), "t.parquet")
    assert "--target" in packaged("train", "t.parquet", "--target", "z", "-o", "m", status=2).stderr


@pytest.mark.parametrize("megabytes", [150, 600])
def test_few_addresses_do_not_make_it_hang(packaged, table, megabytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    done = packaged("train", table, "-o", "m", status=int(megabytes < 400), preexec_fn=limit)
    assert ("ulimit" in done.stderr) == (megabytes < 400)


def test_ctrl_c_ends_it_without_a_traceback(packaged):
    command = packaged.command("train", "-", "-o", "m")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(b"1,2\n" * 100_000)  # More than a pipe holds, so it is reading by now.
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()


def test_a_damaged_page_is_found_by_both_readers(run, packaged):
    columns = dict(zip("xy", np.random.default_rng(0).normal(size=(2, 5000)), strict=True))
    pq.write_table(pa.table(columns), "t.parquet", write_page_checksum=True, compression="none")
    contents = bytearray(Path("t.parquet").read_bytes())
    contents[20_000] ^= 1
    Path("t.parquet").write_bytes(contents)
    for program in run, packaged:
        said = program("train", "t.parquet", "-o", "m", status=2).stderr
        assert "corrupt" in said
        assert "Traceback" not in said


def test_columns_are_read_by_position_past_nested_ones_and_dots(run, packaged):
    x = np.arange(40) % 7 / 2
    records = [{"b": 1, "c": [2, 3]}] * 40
    pq.write_table(
        pa.table({"a": records, "a.b": x, "t": ["u", "v"] * 20, "y": 2 * x}), "t.parquet"
    )
    assert packaged.model_bytes("t.parquet") == run.model_bytes("t.parquet")
    assert rankstream.load("bytes.safetensors").feature_names == ["a.b", "t=u", "t=v"]


def test_ctrl_c_in_pyarrow_is_not_blamed_on_the_file(run, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    pq.write_table(pa.table({"x": [1.5, 2.5], "y": [0, 1]}), "t.parquet")
    monkeypatch.setattr("rankstream._arrow.Parquet.batches", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rankstream.train("t.parquet")
