"""StreamAdamW and stream_layers beside AdamW, GaLore and APOLLO. Each run has its own process."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from benchmarks.harness import THREADS, Bench, Line

OURS = "StreamAdamW", "stream_layers"
PEERS = "GaLore", "APOLLO"
SCRATCH_RATES = 1e-3, 2e-3, 4e-3, 8e-3, 16e-3
TUNING_RATES = 3e-5, 1e-4, 3e-4
# Rates are compared on short runs. The best then runs in full.
SEARCH_STEPS, TUNING_STEPS = 30, 100
# What a timed run prints when it is ready for its next step.
WAITING = "waiting for a turn"


@dataclass(frozen=True)
class Outcome:
    loss: float
    state_share: float  # Of AdamW's state, for the hidden matrices.
    step_seconds: list[float]
    peak_megabytes: float = math.nan


def command_for(*words: object) -> list[str]:
    return [sys.executable, "-m", "benchmarks.language", *map(str, words)]


def run(*words: object) -> Outcome:
    command = command_for(*words)
    # A run that only compares losses keeps its freed pages, which saves a third of its time.
    recycled = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | recycled)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return Outcome(**json.loads(done.stdout.splitlines()[-1]))


def tune_in_turns(rates: dict[str, float]) -> dict[str, Outcome]:
    """The sides take one step each in turn, so a drift in the machine's speed reaches all alike."""
    with ExitStack() as stack:
        errors = stack.enter_context(tempfile.TemporaryFile("a+"))
        processes = {}
        for side, rate in rates.items():
            processes[side] = stack.enter_context(
                subprocess.Popen(
                    command_for("tune", side, rate, TUNING_STEPS),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    text=True,
                    env=os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"},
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

        for side in rates:
            reply(side, WAITING)
        for _ in range(TUNING_STEPS):
            for side in rates:
                turn(side, WAITING)
        return {side: Outcome(**json.loads(turn(side, "{"))) for side in rates}


def at_most(work: str, ratio: float, most: float) -> Line:
    return Line(work, f"{ratio:.3f}x", f"at most {most:g}x", ratio <= most)


def from_scratch(_: Bench) -> Iterator[Line]:
    loss: dict[str, float] = {}
    share: dict[str, float] = {}
    for side in "AdamW", *OURS, *PEERS:

        def train(rate: float, seed: int = 0, side: str = side) -> Outcome:
            return run("scratch", side, rate, seed, share.get("stream_layers", 0))

        with ThreadPoolExecutor(THREADS) as pool:  # Only losses are compared.
            search = dict(zip(SCRATCH_RATES, pool.map(train, SCRATCH_RATES), strict=True))
            rate = min(search, key=lambda rate: search[rate].loss)
            runs = [search[rate], *pool.map(train, (rate, rate), (1, 2))]
        loss[side] = statistics.mean(each.loss for each in runs)
        share[side] = max(each.state_share for each in runs)
        losses = ", ".join(f"{each.loss:.3f}" for each in runs)
        yield Line(
            f"From scratch, {side}",
            f"loss {loss[side]:.3f} ({losses}) at rate {rate:g}, {share[side]:.1%} of the state",
        )
    for side, most_loss, most_state in zip(OURS, (1, 1.02), (0.25, 0.5), strict=True):
        yield at_most(
            f"From scratch, {side}: loss over AdamW's", loss[side] / loss["AdamW"], most_loss
        )
        yield at_most(f"From scratch, {side}: state over AdamW's", share[side], most_state)
    ratio = loss["stream_layers"] / loss["GaLore"]
    yield Line(
        "From scratch, stream_layers: loss over GaLore's", f"{ratio:.3f}x", "below 1x", ratio < 1
    )


def fine_tuning(_: Bench) -> Iterator[Line]:
    sides = "AdamW", *OURS, *PEERS
    trials = [(side, rate) for side in sides for rate in TUNING_RATES]
    with ThreadPoolExecutor(THREADS) as pool:
        losses = pool.map(lambda trial: run("search", *trial, SEARCH_STEPS).loss, trials)
        search = dict(zip(trials, losses, strict=True))
    best = {side: min((search[side, rate], rate) for rate in TUNING_RATES)[1] for side in sides}
    runs = tune_in_turns(best)
    for side, found in runs.items():
        rate = best[side]
        yield Line(
            f"GPT-2, {side}",
            f"loss {found.loss:.3f} at rate {rate:g}, {found.peak_megabytes:,.0f} MB, steps of "
            f"{statistics.mean(found.step_seconds):.2f} s, "
            f"the slowest {max(found.step_seconds):.1f} s",
        )
    base = runs["AdamW"]
    limits = (0.7, 1.01, 1.15, 3), (0.58, 1.02, 0.95, 2)
    for side, most in zip(OURS, limits, strict=True):
        ours, times = runs[side], runs[side].step_seconds
        ratios = {
            "peak memory over AdamW's": ours.peak_megabytes / base.peak_megabytes,
            "loss over AdamW's": ours.loss / base.loss,
            "mean step over AdamW's": statistics.mean(times) / statistics.mean(base.step_seconds),
            "slowest step over the median": max(times) / statistics.median(times),
        }
        for (what, ratio), limit in zip(ratios.items(), most, strict=True):
            yield at_most(f"GPT-2, {side}: {what}", ratio, limit)
    ratio = runs["stream_layers"].peak_megabytes / min(runs[peer].peak_megabytes for peer in PEERS)
    yield Line(
        "GPT-2, stream_layers: peak over the better peer's", f"{ratio:.3f}x", "below 1x", ratio < 1
    )


CASES = {"torch-scratch": from_scratch, "torch-gpt2": fine_tuning}
