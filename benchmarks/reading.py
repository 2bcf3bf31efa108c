"""How quickly CSV and Parquet load."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import datasets
from benchmarks.harness import Bench, Line, Run, no_slower, seconds, take_turns


def mixed_rows(count: int) -> str:
    random = np.random.default_rng(0)
    towns = ["Leeds", "Lyon", '"Cork, South"', "Graz"]
    return "".join(
        f"2024-{1 + i % 12:02}-{1 + i % 28:02},{towns[i % 4]},{a:.2f},{1000 * b:.1f},{i % 97},"
        f"{'yes' if a > 0 else 'no'}\n"
        for i, (a, b) in enumerate(random.normal(size=(count, 2)))
    )


def numeric_rows(table: np.ndarray, spelling: str) -> str:
    return "".join(",".join(format(x, spelling) for x in row) + "\n" for row in table.tolist())


def until_read(command: list[str]) -> float:
    """From the start of the process until it says what it has read."""
    began = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE) as program:
        said = program.stderr.readline() if program.stderr else b""
        taken = time.perf_counter() - began
        program.kill()
    if not said.startswith(b"read:"):
        raise RuntimeError(said.decode())
    return taken


def load_seconds(bench: Bench, rows: str, copies: int) -> float:
    path = bench.folder / "table.csv"
    path.write_text(rows * copies)
    return statistics.median(until_read(bench.command(path)) for _ in range(3))


def csv(bench: Bench) -> Iterator[Line]:
    digits = datasets.mnist_5k()
    tables = {
        "MNIST pixels, 2 bytes a cell": numeric_rows(np.rint(digits.x[::5] * 255), ".0f"),
        "50 columns of decimals": numeric_rows(
            np.random.default_rng(0).normal(size=(4000, 50)), ".6f"
        ),
        "dates, text and numbers": mixed_rows(50_000),
    }
    for name, rows in tables.items():
        copies = [round(size / len(rows)) for size in (50e6, 200e6)]
        small, large = (len(rows) * n / 1e6 / load_seconds(bench, rows, n) for n in copies)
        yield Line(
            f"Loading CSV: {name}",
            f"{small:.0f} MB/s at 50 MB, {large:.0f} MB/s at 200 MB",
            "at least 100 MB/s",
            min(small, large) >= 100,
        )


# A first, tiny file takes pyarrow's lazy imports out of its time. Ours includes starting up.
PYARROW = """
import sys, time, pyarrow, pyarrow.parquet as pq
def seconds(path):
    began = time.perf_counter()
    table = pq.read_table(path) if sys.argv[2] == "dataset" else pq.ParquetFile(path).read()
    return time.perf_counter() - began
pq.write_table(pyarrow.table({"x": [1]}), sys.argv[1] + ".tiny")
seconds(sys.argv[1] + ".tiny")
print(seconds(sys.argv[1]))
"""


def parquet_tables(rows: int = 1_000_000) -> Iterator[tuple[str, dict[str, object]]]:
    random = np.random.default_rng(0)
    for kind in ("float32", "float64"):
        yield kind, {f"x{j}": random.normal(size=rows).astype(kind) for j in range(100)}
    towns = pa.array([f"town {k}" for k in range(200)])
    mixed: dict[str, object] = {
        f"t{j}": towns.take(random.integers(0, 200, rows)) for j in range(10)
    }
    mixed |= {f"n{j}": random.integers(0, 1000, rows) for j in range(30)}
    mixed |= {
        f"x{j}": pa.array(random.normal(size=rows).round(2), mask=random.random(rows) < 0.05)
        for j in range(60)
    }
    yield "texts, integers and decimals with gaps", mixed


def parquet(bench: Bench) -> Iterator[Line]:
    path = bench.folder / "table.parquet"

    def pyarrow_run(way: str) -> Run:
        return Run(float(subprocess.check_output([sys.executable, "-c", PYARROW, path, way])))

    for name, columns in parquet_tables():
        pq.write_table(pa.table(columns), path)
        ours, *theirs = take_turns(
            5,
            lambda _: Run(until_read(bench.command(path))),
            lambda _: pyarrow_run("dataset"),
            lambda _: pyarrow_run("file"),
        )
        work = f"Loading 1M x 100 Parquet, against pyarrow: {name}"
        yield no_slower(work, ours, min(theirs, key=seconds), 2)


CASES: dict[str, Callable[[Bench], Iterator[Line]]] = {"csv": csv, "parquet": parquet}
