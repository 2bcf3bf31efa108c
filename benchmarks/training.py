"""The trainer's targets."""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks import datasets, peers
from benchmarks.harness import (
    NO_RELEASE,
    Bench,
    Line,
    Recipe,
    Run,
    accuracy,
    no_slower,
    peak_megabytes,
    seconds,
    sooner,
    take_turns,
)
from benchmarks.time_to_accuracy import by_processor

GD_STEPS, GD_RATE, GD_L2 = 3000, 0.01, 0.001


def trainer(bench: Bench, *flags: object, threads: int = 2) -> Callable[[int], Run]:
    return lambda seed: bench.train(*flags, "--seed", seed, threads=threads)


def fashion_flags(bench: Bench, epochs: int = 20) -> list[object]:
    return [*datasets.fashion_flags(bench.fashion), "--epochs", epochs, "--batch-size", 200]


def gd_flags(bench: Bench, rate: float = GD_RATE, steps: int = GD_STEPS) -> list[object]:
    return [
        bench.save("mnist", datasets.mnist_5k().table()),
        *("--scale", "none", "--optimizer", "gd"),
        *("--learning-rate", rate, "--l2", GD_L2, "--epochs", steps),
    ]


def fashion(bench: Bench) -> Iterator[Line]:
    train, test = datasets.fashion(bench.fashion)
    peers.torch_adam(train, test, Recipe((100,), 1, 0.002), 0)  # PyTorch sets itself up.
    sides: dict[str, Callable[[int], Run]] = {
        "rankstream": trainer(bench, *fashion_flags(bench)),
        "rankstream `--dense`": trainer(bench, *fashion_flags(bench), "--dense"),
        "PyTorch": partial(peers.torch_adam, train, test, Recipe((100,), 20, 0.002)),
        "scikit-learn": partial(peers.sklearn_adam, train, test, 20, 0.001),
    }
    work = "Fashion-MNIST, 100 units, 20 epochs"
    for name, runs in zip(sides, take_turns(3, *sides.values()), strict=True):
        yield Line(f"{work}: {name}", f"{seconds(runs):.2f} s, {accuracy(runs):.2%}")
    if not bench.release:
        yield NO_RELEASE
        return
    now, before = take_turns(
        15, sides["rankstream"], trainer(bench.released(), *fashion_flags(bench))
    )
    line = sooner(f"{work}: sooner than the first release", now, before, by_processor(1.7, 1.15))
    line = replace(
        line, measured=f"{line.measured}, {accuracy(now):.2%} against {accuracy(before):.2%}"
    )
    yield line.also("within 0.2 points", accuracy(now) >= accuracy(before) - 0.002)


def full_batch(bench: Bench) -> Iterator[Line]:
    flags = gd_flags(bench)
    targets = {10: by_processor(20, 15), 20: 10, 50: 6}
    dense, *streamed = take_turns(
        3,
        trainer(bench, *flags, "--dense"),
        *(trainer(bench, *flags, "--rank", k) for k in targets),
    )
    for (rank, least), runs in zip(targets.items(), streamed, strict=True):
        yield sooner(f"MNIST 5k, `gd`, K = {rank}: sooner than `--dense`", runs, dense, least)
        gaps = [run.objective / exact.objective - 1 for run, exact in zip(runs, dense, strict=True)]
        gap = max(gaps, key=abs)
        yield Line(
            f"MNIST 5k, `gd`, K = {rank}: objective against `--dense`, worst seed",
            f"{gap:+.2%}",
            "within 0.3%",
            abs(gap) <= 0.003,
        )
    torch = [peers.torch_gd(datasets.mnist_5k(), GD_STEPS, GD_RATE, GD_L2, 0)]
    yield sooner("MNIST 5k, `gd`: `--dense` sooner than PyTorch", dense, torch, 1)


def indian_pines(bench: Bench) -> Iterator[Line]:
    def run(*flags: object) -> list[Run]:
        runs = []
        for seed in range(5):
            train, test = datasets.indian_pines(seed)
            files = (bench.save("pines", train.table()), "--test", bench.save("held", test.table()))
            runs.append(bench.train(*files, "--seed", seed, *flags))
        return runs

    ours, dense = run(), run("--dense")
    chose = ", trained dense by its own choice" if all(r.rank is None for r in ours) else ""
    yield Line(
        "Indian Pines: held-out accuracy, mean of 5 seeds",
        f"{accuracy(ours):.2%}{chose} (`--dense` {accuracy(dense):.2%})",
        "at least 91%, and within 0.5 points of `--dense`",
        accuracy(ours) >= max(0.91, accuracy(dense) - 0.005),
    )


def where_streaming_may_not_pay(bench: Bench) -> Iterator[Line]:
    narrow = [bench.save("narrow", datasets.narrow().table()), "--epochs", 60]
    cases: dict[str, tuple[list[object], list[object]]] = {
        "10 features": (narrow, []),
        "MNIST 5k, `gd` at rate 0.3": (gd_flags(bench, 0.3, 1000), []),
        "MNIST 5k, `gd` at rate 0.3, tolerance 0.05": (gd_flags(bench, 0.3, 1000), [0.05]),
        "MNIST 5k, `gd`, tolerance 0.001": (gd_flags(bench, steps=1000), [0.001]),
        "Fashion-MNIST, tolerance 0.001": (fashion_flags(bench), [0.001]),
    }
    for name, (flags, tolerance) in cases.items():
        own = ["--tolerance", *tolerance] if tolerance else []
        ours, dense = take_turns(3, trainer(bench, *flags, *own), trainer(bench, *flags, "--dense"))
        line = no_slower(f"{name}: time against `--dense`", ours, dense, 1.2)
        told = all(run.rank is not None or run.said_dense for run in ours)
        remark = "; reported its dense steps" if any(run.said_dense for run in ours) else ""
        yield Line(line.work, line.measured + remark, line.target, line.met and told)


def busy_core(bench: Bench) -> Iterator[Line]:
    def beside_a_hog(side: Callable[[int], Run], seed: int) -> Run:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
            try:
                return side(seed)
            finally:
                hog.kill()

    cases = {
        "Fashion-MNIST": fashion_flags(bench),
        "MNIST 5k, `gd`, K = 10": [*gd_flags(bench), "--rank", 10],
    }
    for name, flags in cases.items():
        busy, idle = take_turns(
            3, partial(beside_a_hog, trainer(bench, *flags)), trainer(bench, *flags, threads=1)
        )
        yield no_slower(f"{name}, one core busy: time against one idle thread", busy, idle, 1.5)


def memory(bench: Bench) -> Iterator[Line]:
    megabytes = peak_megabytes(*bench.command(*fashion_flags(bench)))
    yield Line("Fashion-MNIST: peak memory", f"{megabytes:.0f} MB", "under 300 MB", megabytes < 300)


def share_of_peak(bench: Bench) -> Iterator[Line]:
    """A kernel's rate is its median, and a peak is the best of all the turns of its kind."""
    printed = subprocess.check_output([bench.program.parent / "benchmarks/hot_kernels"], text=True)
    rates, peaks = defaultdict(list), defaultdict[str, float](float)
    for name, kind, rate, peak in (line.split("\t") for line in printed.splitlines()):
        rates[name, kind].append(float(rate))
        peaks[kind] = max(peaks[kind], float(peak))
    for kind, most in peaks.items():
        unit = "bytes" if kind == "memory" else "multiply-adds"
        yield Line(f"One core's peak, {kind}", f"{most / 1e9:.0f} billion {unit} a second")
    for (name, kind), own in rates.items():
        share = median(own) / peaks[kind]
        target = ("at least 70%", share >= 0.7) if name.startswith("Steps of 64-") else ("", None)
        yield Line(f"{name}: share of the {kind} peak", f"{share:.0%}", *target)


CASES: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "fashion": fashion,
    "gd": full_batch,
    "peak": share_of_peak,
    "pines": indian_pines,
    "no-pay": where_streaming_may_not_pay,
    "busy": busy_core,
    "memory": memory,
}
