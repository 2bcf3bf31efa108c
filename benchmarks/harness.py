"""Runs the program, and takes turns between the sides of a comparison."""

import json
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

THREADS = 2


@dataclass(frozen=True)
class Run:
    seconds: float
    accuracy: float = float("nan")
    objective: float = float("nan")
    rank: int | None = None
    said_dense: bool = False
    steps: str = ""  # Whether they were streamed, sparse or dense.


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    epochs: int
    rate: float
    rank: int | None = None  # For a rival that projects its rows first.

    def __str__(self) -> str:
        rank = f", PCA to {self.rank}" if self.rank else ""
        units = ",".join(map(str, self.hidden))
        return f"{units} units, {self.epochs} epochs at {self.rate:g}{rank}"


@dataclass(frozen=True)
class Line:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None

    def also(self, target: str, met: bool) -> "Line":
        return replace(self, target=f"{self.target}, {target}", met=bool(self.met and met))


NO_RELEASE = Line("Needs an earlier release", "skipped: give its program as `RELEASE`")


@dataclass(frozen=True)
class Bench:
    program: Path
    folder: Path
    fashion: Path = Path()
    amino: Path | None = None
    data: Path | None = None  # A folder with the sets that no package holds.
    release: Path | None = None  # The program of an earlier release.

    def released(self) -> "Bench":
        return replace(self, program=self.release or self.program)

    def save(self, name: str, array: NDArray[np.generic]) -> Path:
        path = self.folder / f"{name}.npy"
        np.save(path, array)
        return path

    def command(self, *flags: object, threads: int = THREADS) -> list[str]:
        ending = ("--threads", threads, "--json", "-o", self.folder / "model.safetensors")
        return [str(word) for word in (self.program, "train", *flags, *ending)]

    def report(self, *words: object) -> dict[str, Any]:
        """Any command's JSON. A missed tolerance is a result like any other."""
        command = [str(word) for word in (self.program, *words, "--threads", THREADS, "--json")]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
        return dict(json.loads(done.stdout))

    def problem(self, name: str, **contents: object) -> Path:
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps({"format": 1, **contents}, default=str))
        return path

    def seeded(self, flags: list[object], seed: int) -> Run:
        return self.train(*flags, "--seed", seed)

    def train(self, *flags: object, threads: int = THREADS) -> Run:
        done = subprocess.run(self.command(*flags, threads=threads), capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(done.args)} failed:\n{done.stderr}")
        report = json.loads(done.stdout)
        score = report["test"] or report["training"]
        return Run(
            report["seconds"],
            score.get("accuracy", score.get("r2")),
            report["objective"],
            report["rank"],
            said_dense=report["note"] is not None,
        )


def has_bfloat16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def take_turns(rounds: int, *sides: Callable[[int], Run]) -> list[list[Run]]:
    """Each side's runs. Sides alternate, so that a slow spell of the machine hits them all."""
    turns = [[side(seed) for side in sides] for seed in range(rounds)]
    return [list(runs) for runs in zip(*turns, strict=True)]


def seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def accuracy(runs: list[Run]) -> float:
    return statistics.mean(run.accuracy for run in runs)


def by_turn(above: list[Run], below: list[Run]) -> str:
    """The range of the ratio of times. A side that ran once meets each run of the other."""
    turns = range(max(len(above), len(below)))
    ratios = [above[k % len(above)].seconds / below[k % len(below)].seconds for k in turns]
    return f", from {min(ratios):.2f} to {max(ratios):.2f}" if len(ratios) > 1 else ""


def sooner(work: str, ours: list[Run], theirs: list[Run], least: float) -> Line:
    ratio = seconds(theirs) / seconds(ours)
    measured = f"{ratio:.1f}x ({seconds(ours):.2f} s against {seconds(theirs):.2f} s)"
    measured += by_turn(theirs, ours)
    return Line(work, measured, f"at least {least:g}x", ratio >= least)


def no_slower(work: str, ours: list[Run], base: list[Run], most: float) -> Line:
    ratio = seconds(ours) / seconds(base)
    measured = f"{ratio:.2f}x ({seconds(ours):.2f} s against {seconds(base):.2f} s)"
    measured += by_turn(ours, base)
    return Line(work, measured, f"at most {most:g}x", ratio <= most)


# A child's peak counts the process it was forked from, so a fresh, small one does the forking.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(*command: object) -> float:
    words = [sys.executable, "-c", PEAK, *map(str, command)]
    return int(subprocess.check_output(words)) * 1024 / 1e6
