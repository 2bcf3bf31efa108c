"""Fashion-MNIST beside the quickest rivals. Every side gets the same search for its best recipe."""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

from matplotlib.figure import Figure

from benchmarks import datasets, jax_peers, peers
from benchmarks.harness import (
    Bench,
    Line,
    Recipe,
    Run,
    accuracy,
    has_bfloat16,
    seconds,
    sooner,
    take_turns,
)

Side = Callable[[Recipe, int], Run]

GOALS = 0.88, 0.895
WIDTHS = 100, 256
EPOCHS = 1, 2, 3, 4, 6, 8, 12, 16
RATES = 0.002, 0.005, 0.01
PCA_RANKS = 96, 128, 160
SEEDS = 3
ROUNDS = 9
OURS, DENSE, PCA = "rankstream", "rankstream `--dense`", "JAX after PCA"
TORCH, AUTOCAST = "PyTorch", "PyTorch under bfloat16 autocast"


def by_processor(with_bfloat16: float, without: float) -> float:
    return with_bfloat16 if has_bfloat16() else without


def sides(bench: Bench) -> dict[str, Side]:
    train, test = datasets.fashion(bench.fashion)

    def ours(flags: list[str], recipe: Recipe, seed: int) -> Run:
        return bench.train(
            *datasets.fashion_flags(bench.fashion),
            *("--hidden", ",".join(map(str, recipe.hidden)), "--epochs", recipe.epochs),
            *("--learning-rate", recipe.rate, "--batch-size", peers.BATCH, "--seed", seed, *flags),
        )

    peers.torch_adam(train, test, Recipe((100,), 1, 0.002), 0)  # PyTorch sets itself up.
    return {
        OURS: partial(ours, []),
        DENSE: partial(ours, ["--dense"]),
        PCA: partial(jax_peers.adam, train, test),
        "JAX": partial(jax_peers.adam, train, test),
        TORCH: partial(peers.torch_adam, train, test),
        AUTOCAST: partial(peers.torch_adam, train, test, autocast=True),
    }


def quickest(side: Side, ranks: tuple[int | None, ...], goal: float, limit: float) -> Recipe | None:
    """Of the recipes whose mean over the seeds reaches the goal within `limit` seconds."""
    hopeless = goal - 0.005  # Seeds differ by a third of this.
    best = None
    for width, rank in product(WIDTHS[::-1], ranks):
        for epochs, rate in product(EPOCHS, RATES):
            recipe = Recipe((width,), epochs, rate, rank)
            if side(recipe, 0).seconds > 1.3 * limit:
                break
            if side(recipe, 0).accuracy < hopeless:
                continue
            runs = [side(recipe, seed) for seed in range(SEEDS)]
            if accuracy(runs) >= goal:
                if seconds(runs) < limit:
                    best, limit = recipe, seconds(runs)
                break
    return best


def again(side: Side, recipe: Recipe, turn: int) -> Run:
    return side(recipe, turn % SEEDS)


def time_to_goals(bench: Bench) -> Iterator[Line]:
    every = sides(bench)
    remembered: dict[str, Side] = {name: cache(side) for name, side in every.items()}
    for goal in GOALS:
        work = f"Fashion-MNIST to {100 * goal:g}%"
        found: dict[str, Recipe] = {}
        limit = math.inf  # A side that is far behind the first rival need not be followed further.
        for name, side in remembered.items():
            if recipe := quickest(side, PCA_RANKS if name == PCA else (None,), goal, limit):
                found[name] = recipe
                limit = 6 * side(recipe, 0).seconds if name == PCA else limit
            else:
                yield Line(f"{work}: {name}", f"not within {limit:.1f} s and {EPOCHS[-1]} epochs")
        turns = take_turns(ROUNDS, *(partial(again, every[n], r) for n, r in found.items()))
        runs = dict(zip(found, turns, strict=True))
        for name, own in runs.items():
            yield Line(
                f"{work}: {name}", f"{seconds(own):.2f} s, {accuracy(own):.2%} ({found[name]})"
            )
        rival = min(runs.keys() - {OURS, DENSE}, key=lambda name: seconds(runs[name]))
        yield sooner(f"{work}: sooner than {rival}", runs[OURS], runs[rival], by_processor(3, 2.5))


def large_layers(bench: Bench) -> Iterator[Line]:
    every, recipe = sides(bench), Recipe((512, 512), 3, 0.002)
    rival = (
        min(TORCH, AUTOCAST, key=lambda name: every[name](Recipe((512, 512), 1, 0.002), 0).seconds)
        if has_bfloat16()
        else TORCH
    )
    recipes = {OURS: recipe, DENSE: recipe, rival: recipe, PCA: Recipe((512, 512), 3, 0.002, 160)}
    turns = take_turns(SEEDS, *(partial(every[name], own) for name, own in recipes.items()))
    runs = dict(zip(recipes, turns, strict=True))
    work = f"Fashion-MNIST, {recipe}"
    for name, own in runs.items():
        yield Line(f"{work}: {name}", f"{seconds(own):.2f} s, {accuracy(own):.2%}")
    line = sooner(f"{work}: sooner than {rival}", runs[OURS], runs[rival], 2)
    yield line.also("within 0.3 points", accuracy(runs[OURS]) >= accuracy(runs[rival]) - 0.003)


def curves(bench: Bench) -> Iterator[Line]:
    """The manual's plot. Each point is a whole run, at the best of the rates on one seed."""
    every, width = sides(bench), WIDTHS[-1]
    shown = {OURS: None, PCA: PCA_RANKS[-1], DENSE: None, "JAX": None, TORCH: None}
    points: dict[str, list[list[Run]]] = {name: [] for name in shown}
    for epochs in 1, 2, 4, 8:
        tuned = []
        for name, rank in shown.items():
            recipes = [Recipe((width,), epochs, rate, rank) for rate in RATES]
            scores = [every[name](recipe, SEEDS).accuracy for recipe in recipes]
            tuned.append(partial(every[name], recipes[scores.index(max(scores))]))
        for name, runs in zip(shown, take_turns(SEEDS, *tuned), strict=True):
            points[name].append(runs)
            work = f"Fashion-MNIST, {width} units, {epochs} epochs: {name}"
            yield Line(work, f"{seconds(runs):.2f} s, {accuracy(runs):.2%}")
    figure = Figure((7, 4), layout="constrained")
    ax = figure.subplots()
    for name, own in points.items():
        times, percents = [seconds(runs) for runs in own], [100 * accuracy(runs) for runs in own]
        ax.semilogx(times, percents, "o-", label=name.replace("`", ""))
    ax.set(xlabel="Seconds", ylabel="Test accuracy, %", title="Fashion-MNIST: 1, 2, 4 and 8 epochs")
    ax.set_xticks([0.1, 0.2, 0.5, 1, 2, 5], ["0.1", "0.2", "0.5", "1", "2", "5"])
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(picture := bench.program.parent / "accuracy-against-time.png", dpi=110)
    yield Line("The plot", str(picture))


CASES = {"to-accuracy": time_to_goals, "curves": curves, "large": large_layers}
