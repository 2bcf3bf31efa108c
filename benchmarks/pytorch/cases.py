"""The comparisons on the CPU. Each run has a process of its own."""

import functools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from benchmarks.harness import THREADS, Bench, Line

Outcome = dict[str, Any]

OURS = "stream_layers"
LORAS = "LoRA", "LoRA with our loss"
ALL = "AdamW", "Adafactor", "Muon", *LORAS, "StreamAdamW", OURS
MOMENTA = 0.0, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98, 0.99
# Fine-tuning's rates are compared on short runs. The best then runs in full.
SEARCH_STEPS, TUNING_STEPS = 30, 300
MEASURED_STEPS, TIMED_STEPS = 3, 13
# What a measured run prints when it is ready for its next step.
WAITING = "waiting for a turn"

# glibc keeps freed blocks of up to 32 MB. Returning them shows what is in use, but is slow.
RETURNING = {"MALLOC_MMAP_THRESHOLD_": "65536"}
# A run that only compares losses keeps its freed pages, which saves a third of its time.
RECYCLING = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}


def command_for(module: str, *words: object) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.pytorch.{module}", *map(str, words)]


def run(settings: dict[str, str], *words: Any) -> Outcome:
    """On one thread, beside other runs, so its times mean nothing."""
    command, environment = command_for(*words), os.environ | settings | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, input="", capture_output=True, text=True, env=environment)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    print(*words[1:], done.stdout.splitlines()[-1], sep="; ", file=sys.stderr, flush=True)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def climb(grid: Sequence[float], start: float, loss: Callable[[float], float]) -> float:
    """Walks along the grid until both neighbours are worse, so the best is never at its edge."""

    @functools.cache
    def at(place: int) -> float:
        if not 0 <= place < len(grid):
            raise RuntimeError(f"The best setting is at an edge of {grid}. Widen that.")
        found = loss(grid[place])
        return found if math.isfinite(found) else math.inf

    place = grid.index(start)
    for stride in 1, -1:
        while at(place + stride) < at(place):
            place += stride
    return grid[place]


def rates(start: float, factor: float) -> list[float]:
    return [float(f"{start * factor**power:.2g}") for power in range(-8, 9)]


def at_most(work: str, ratio: float, most: float) -> Line:
    return Line(work, f"{ratio:.3f}x", f"at most {most:g}x", ratio <= most)


def tuned_from_scratch(side: str) -> tuple[float, float, list[Outcome]]:
    """The rate and then the momentum are chosen on one seed, and run on three others."""

    @functools.cache
    def train(rate: float, momentum: float, seed: int = 0) -> Outcome:
        return run(RECYCLING, "scratch", side, rate, momentum, seed)

    rate = climb(rates(0.01, 1.5), 0.01, lambda rate: train(rate, 0.8)["loss"])
    momentum = climb(MOMENTA, 0.8, lambda momentum: train(rate, momentum)["loss"])
    return rate, momentum, [train(rate, momentum, seed) for seed in (1, 2, 3)]


def from_scratch(_: Bench) -> Iterator[Line]:
    sides, loss, state = ("Muon", "StreamAdamW", "AdamW", OURS), {}, {}
    with ThreadPoolExecutor(THREADS) as pool:
        found = dict(zip(sides, pool.map(tuned_from_scratch, sides), strict=True))
    for side, (rate, momentum, runs) in found.items():
        loss[side] = statistics.mean(each["loss"] for each in runs)
        state[side] = max(each["state"] for each in runs)
        losses = ", ".join(f"{each['loss']:.3f}" for each in runs)
        yield Line(
            f"From scratch, {side}",
            f"loss {loss[side]:.3f} ({losses}) at rate {rate:g} and momentum {momentum:g}, "
            f"{state[side] / 1e3:,.0f} kB of state",
        )
    yield at_most("StreamAdamW: loss over Muon's", loss["StreamAdamW"] / loss["Muon"], 1)
    yield at_most("StreamAdamW: state over Muon's", state["StreamAdamW"] / state["Muon"], 0.5)
    yield at_most(f"{OURS}: loss over AdamW's", loss[OURS] / loss["AdamW"], 1.01)


def fine_tuning(_: Bench) -> Iterator[Line]:
    def learn(side: str, steps: int, rate: float) -> float:
        return float(run(RECYCLING, "tuning", "learn", side, rate, steps)["loss"])

    def search(side: str) -> float:
        return climb(rates(5e-4, 2), 5e-4, functools.partial(learn, side, SEARCH_STEPS))

    sides = OURS, "AdamW", "LoRA"
    with ThreadPoolExecutor(len(sides)) as pool:
        best = list(pool.map(search, sides))
        losses = list(pool.map(learn, sides, [TUNING_STEPS] * len(sides), best))
    for side, rate, loss in zip(sides, best, losses, strict=True):
        yield Line(f"Czech, {side}", f"loss {loss:.3f} at rate {rate:g}")
    yield at_most(f"Czech, {OURS}: loss over the better rival's", losses[0] / min(losses[1:]), 1.01)


def peaks(sides: Sequence[str], tokens: int, kind: str, limits: dict[str, float]) -> Iterator[Line]:
    def peak(side: str, malloc: dict[str, str]) -> float:
        words = "tuning", "measure", side, tokens, kind, MEASURED_STEPS
        return float(run(malloc, *words)["megabytes"])

    with ThreadPoolExecutor(THREADS) as pool:
        runs = {side: [pool.submit(peak, side, m) for m in (RETURNING, {})] for side in sides}
    found = {side: [each.result() for each in both] for side, both in runs.items()}
    work = f"{tokens:,} tokens, {kind}"
    for side, (in_use, kept) in found.items():
        yield Line(f"{work}, {side}", f"{in_use:,.0f} MB in use, {kept:,.0f} with default malloc")
    for rival, most in limits.items():
        yield at_most(
            f"{work}, {OURS}: peak over {rival}'s", found[OURS][0] / found[rival][0], most
        )


def memory(_: Bench) -> Iterator[Line]:
    yield from peaks(ALL, 256, "float32", {"LoRA": 1, "Adafactor": 0.85})
    yield from peaks((*LORAS, OURS), 1024, "float32", {"LoRA": 0.8})
    for tokens in 256, 1024:
        yield from peaks((*LORAS, OURS), tokens, "bfloat16", {"LoRA": 0.9})


def in_turns(sides: Sequence[str]) -> dict[str, Outcome]:
    """The sides take one step each in turn, so a drift in the machine's speed reaches all alike."""
    with ExitStack() as stack:
        errors = stack.enter_context(tempfile.TemporaryFile("a+"))
        processes = {}
        for side in sides:
            processes[side] = stack.enter_context(
                subprocess.Popen(
                    command_for("tuning", "measure", side, 256, "float32", TIMED_STEPS),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    text=True,
                )
            )
            stack.callback(processes[side].kill)

        def reply(side: str, start: str) -> str:
            for line in processes[side].stdout or ():
                if line.startswith(start):
                    return line
            errors.seek(0)
            raise RuntimeError(f"Fine-tuning with {side} failed:\n{errors.read()}")

        def turn(side: str, start: str) -> str:
            print(file=processes[side].stdin, flush=True)
            return reply(side, start)

        for side in sides:
            reply(side, WAITING)
        for _ in range(TIMED_STEPS):
            for side in sides:
                turn(side, WAITING)
        return {side: json.loads(turn(side, "{")) for side in sides}


def speed(_: Bench) -> Iterator[Line]:
    """The last ten steps count, and so two whole rounds of refreshes."""
    runs = in_turns([side for side in ALL if side != LORAS[1]])
    mean = {side: statistics.mean(found["seconds"][-10:]) for side, found in runs.items()}
    for side, found in runs.items():
        yield Line(
            f"A step, {side}",
            f"{mean[side]:.2f} s, the slowest {max(found['seconds']):.1f} s, "
            f"{found['operations']:,} operations, {found['megabytes']:,.0f} MB",
        )
    yield at_most(f"A step, {OURS}: time over fused AdamW's", mean[OURS] / mean["AdamW"], 1)
    count = runs[OURS]["operations"]
    yield Line(f"A step, {OURS}: operations", f"{count:,}", "at most 1,500", count <= 1500)


CASES = {
    "torch-memory": memory,
    "torch-step": speed,
    "torch-czech": fine_tuning,
    "torch-scratch": from_scratch,
}
