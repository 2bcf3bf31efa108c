"""Targets that depend on directions which the principal ones miss, with no mean gradient there."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.harness import Bench, Line, accuracy, no_slower, take_turns

Case = tuple[Any, Any]
HELD = 5000


def mixed(x: Any, random: np.random.Generator) -> Any:
    """The same rows after a random rotation, so that no single column shows anything."""
    rotation = np.linalg.qr(random.normal(size=(x.shape[1], x.shape[1])))[0]
    return (x - x.mean(axis=0)).astype(np.float32) @ rotation.astype(np.float32)


def cases(bench: Bench, seed: int = 0) -> dict[str, Callable[[], Case]]:
    random = np.random.default_rng(seed)
    images = datasets.fashion_pixels(bench.fashion, "train")
    a, b = random.normal(size=(2, len(images.x)))
    gauges = np.clip(128 + 30 * np.column_stack([a, b]), 0, 255)
    pixels = np.column_stack([images.x, gauges]).astype(np.uint8)
    in_disc = np.hypot(a, b) < np.sqrt(np.log(4))

    rows = 45_000
    factors = random.normal(size=(rows, 128))
    directions = np.linalg.qr(random.normal(size=(640, 128)))[0].T
    vectors = factors / np.arange(1, 129) ** 0.25 @ directions
    vectors = vectors / vectors.std() + random.normal(0, 0.05, vectors.shape)
    sides, noise = random.normal(size=(rows, 4)), random.normal(size=rows)
    flags = random.random((rows, 100)) < 0.0005
    bowl = factors[:, 0] + sides[:, 0] ** 2 + 0.3 * noise > 1
    flagged = factors[:, 0] + 0.5 * noise + flags @ random.normal(0, 2, 100)

    def beside(columns: Any) -> Any:
        return np.column_stack([vectors, columns]).astype(np.float32)

    return {
        "Pixels, and a disc in two more columns": lambda: (pixels, in_disc),
        "Pixels, and a class for one column's tails": lambda: (
            pixels,
            np.where(abs(a) > 1.645, 10, images.y),
        ),
        "Pixels, and the sign of two columns' product": lambda: (pixels, a * b > 0),
        "Pixels and the disc, rotated": lambda: (mixed(pixels, random), in_disc),
        "Embeddings, and a U in one more column": lambda: (beside(sides), bowl),
        "Embeddings and the U, rotated": lambda: (mixed(beside(sides), random), bowl),
        "Embeddings, and 100 rare flags (R²)": lambda: (beside(flags), flagged),
    }


def run(bench: Bench) -> Iterator[Line]:
    for name, make in cases(bench).items():
        x, y = make()
        y = y.astype(np.float32)
        flags = [bench.save("x", x[:-HELD]), "--labels", bench.save("y", y[:-HELD])]
        flags += ["--test", bench.save("xt", x[-HELD:])]
        flags += ["--test-labels", bench.save("yt", y[-HELD:])]
        ours, dense = take_turns(
            3, partial(bench.seeded, flags), partial(bench.seeded, [*flags, "--dense"])
        )
        time = no_slower(name, ours, dense, 1.2)
        yield Line(
            name,
            f"{accuracy(ours):.1%} against {accuracy(dense):.1%}, in {time.measured}",
            f"within a point of `--dense`, in {time.target} its time",
            bool(time.met) and accuracy(ours) >= accuracy(dense) - 0.01,
        )


CASES = {"hidden": run}
