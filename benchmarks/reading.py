"""How quickly CSV loads."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, Line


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


def load_seconds(bench: Bench, rows: str, copies: int) -> float:
    """From the start of the process until it says what it has read."""
    path = bench.folder / "table.csv"
    path.write_text(rows * copies)
    times = []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen(bench.command(path), stderr=subprocess.PIPE) as program:
            said = program.stderr.readline() if program.stderr else b""
            times.append(time.perf_counter() - began)
            program.kill()
        if not said.startswith(b"read:"):
            raise RuntimeError(said.decode())
    return statistics.median(times)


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


CASES: dict[str, Callable[[Bench], Iterator[Line]]] = {"csv": csv}
