"""Data past memory, and several processes."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.harness import (
    Bench,
    Line,
    Run,
    accuracy,
    no_slower,
    peak_megabytes,
    seconds,
    sooner,
    take_turns,
)
from benchmarks.training import gd_flags

LIMIT = "--memory-limit", "400M"
MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe"


def noisy_copies(bench: Bench, train: datasets.Labelled, copies: int) -> Path:
    """Fashion-MNIST as float32, over and over, with fresh noise in each copy."""
    path = bench.folder / f"copies-{copies}.npy"
    count, random = len(train.x), np.random.default_rng(0)
    rows = np.lib.format.open_memmap(path, "w+", np.float32, (copies * count, 785))
    for first in range(0, len(rows), count):
        noise = random.random(train.x.shape, np.float32) - 0.5
        rows[first : first + count, :-1] = train.x + 0.1 * noise
        rows[first : first + count, -1] = train.y
    rows.flush()
    return path


def whole_process(bench: Bench, *flags: object) -> Callable[[int], Run]:
    def run(seed: int) -> Run:
        began = time.perf_counter()
        found = bench.train(*flags, "--seed", seed)
        return replace(found, seconds=time.perf_counter() - began)

    return run


def past_memory(bench: Bench) -> Iterator[Line]:
    train, test = datasets.fashion(bench.fashion)
    small, large = (noisy_copies(bench, train, copies) for copies in (1, 10))
    flags = "--test", bench.save("test", test.table()), "--epochs", 10
    limited, held, tenth = take_turns(
        3,
        whole_process(bench, large, *flags, *LIMIT),
        whole_process(bench, large, *flags),
        whole_process(bench, small, *flags, *LIMIT),
    )
    peak = peak_megabytes(*bench.command(large, *flags, *LIMIT))
    share = peak * 1e6 / large.stat().st_size
    work = "600,000 x 784 under 400 MiB"
    yield Line(
        f"{work}: peak memory", f"{peak:.0f} MB, {share:.1%} of the file", "under 25%", share < 0.25
    )
    yield no_slower(f"{work}: time against that in memory", limited, held, 1.5)
    yield Line(
        f"{work}: test accuracy",
        f"{accuracy(limited):.2%} (in memory {accuracy(held):.2%})",
        "within 0.2 points",
        abs(accuracy(limited) - accuracy(held)) <= 0.002,
    )
    yield no_slower(f"{work}: time against 60,000 rows", limited, tenth, 12)
    model = bench.folder / "model.safetensors"
    few, many = (peak_megabytes(bench.program, "predict", model, rows) for rows in (small, large))
    yield Line(
        "`predict` on 600,000 rows: peak memory",
        f"{many:.0f} MB ({few:.0f} MB on 60,000)",
        "no growth",
        many <= few + 2,
    )
    large.unlink()


def processes(bench: Bench) -> Iterator[Line]:
    flags = gd_flags(bench)
    sent: dict[tuple[object, ...], int] = {}

    def on(count: int, *words: object) -> Callable[[int], Run]:
        def run(seed: int) -> Run:
            command = bench.command(*words, "--seed", seed, threads=1)
            report = json.loads(
                subprocess.run(
                    [*MPIRUN, "-np", str(count), *command], capture_output=True, check=True
                ).stdout
            )
            sent[count, words[-1]] = report["bytes_sent"]
            score = report["test"] or report["training"]
            return Run(report["seconds"], score["accuracy"], report["objective"])

        return run

    one, two, four = take_turns(3, *(on(count, *flags, "--rank", 10) for count in (1, 2, 4)))
    on(2, *flags, "--dense")(0)
    gap = max(
        abs(run.objective / alone.objective - 1)
        for runs in (two, four)
        for run, alone in zip(runs, one, strict=True)
    )
    work = "MNIST 5k, `gd`, K = 10"
    yield Line(
        f"{work}: objective on 2 and 4 processes against 1, worst",
        f"{gap:.1e}",
        "within 1e-4",
        gap <= 1e-4,
    )
    ours, dense = sent[2, 10] / 1e6, sent[2, "--dense"] / 1e6
    yield Line(
        f"{work}: fewer bytes sent than with `--dense`",
        f"{dense / ours:.1f}x ({ours:.0f} MB against {dense:,.0f} MB)",
        "at least 20x",
        dense >= 20 * ours,
    )
    yield sooner(f"{work}: two one-thread processes sooner than one", two, one, 1.6)

    train, test = datasets.fashion(bench.fashion)
    by_label = bench.save("sorted", train.table()[train.y.argsort(kind="stable")])
    flags = [by_label, "--test", bench.save("test", test.table()), "--epochs", 20]
    one, two = take_turns(3, on(1, *flags), on(2, *flags))
    yield Line(
        "Fashion-MNIST sorted by label, `adam`: test accuracy on 2 processes",
        f"{accuracy(two):.2%} in {seconds(two):.2f} s "
        f"(on one, {accuracy(one):.2%} in {seconds(one):.2f} s)",
        "within 0.2 points",
        abs(accuracy(two) - accuracy(one)) <= 0.002,
    )


CASES = {"past-memory": past_memory, "mpi": processes}
