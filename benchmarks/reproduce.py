"""Measures the tables and claims of the paper on streamable problems, and prints Markdown."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from benchmarks import paper
from benchmarks.harness import Bench
from benchmarks.paper import L2, RATE, STEPS, Array, SetUp

Row = tuple[object, ...]


def show(title: str, header: Row, rows: Iterator[Row]) -> None:
    def line(cells: Row) -> str:
        return (
            "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |"
        )

    print(f"\n### {title}\n\n{line(header)}\n|{'---|' * len(header)}")
    for row in rows:
        print(line(row), flush=True)


class Study:
    """One set-up, sampled along the path of exact descent."""

    def __init__(self, bench: Bench, set_up: SetUp) -> None:
        self.bench, self.set_up = bench, set_up
        self.points = set_up.trajectory()
        self.residuals = np.array([RATE * set_up.evaluate(point)[1] for point in self.points])
        self.largest = float(np.linalg.norm(self.residuals, axis=(1, 2)).max())
        self.task = "classify" if set_up.classes else "regress"
        self.data = (bench.save("x", set_up.x), bench.save("y", set_up.y))
        self.operators: dict[int, Path] = {}
        save_file(set_up.tensors(self.points[0]), bench.folder / "start.safetensors")
        loss = {"type": "relu_network", "hidden": set_up.hidden, "task": self.task, "l2": L2}
        self.problem = bench.problem(
            "network",
            loss=loss | dict(zip(("features", "targets"), self.data, strict=True)),
            step=RATE,
            start=bench.save("start", self.points[0]),
            domain={"type": "samples", "points": bench.save("points", self.points)},
        )

    def train(self, *flags: object) -> dict[str, Any]:
        folder = self.bench.folder
        return self.bench.report(
            *("train", self.data[0], "--labels", self.data[1], "--task", self.task),
            *("--scale", "none", "--optimizer", "gd", "--learning-rate", RATE, "--l2", L2),
            *("--epochs", STEPS, "--init", folder / "start.safetensors", "-o", folder / "model"),
            *flags,
        )

    def convert(self, rank: int, file: Path, *flags: object) -> tuple[float, float, float]:
        """The error over the largest residual, the final loss, and the seconds to get there."""
        made = self.bench.report("convert", self.problem, "--rank", rank, "-o", file, *flags)
        end = self.bench.folder / "end.npy"
        steps = ("--max-iterations", STEPS, "-o", end)
        solved = self.bench.report("solve", self.problem, "--operator", file, *steps)
        loss = self.set_up.evaluate(np.load(end))[0]
        return made["error"] / self.largest, loss, made["seconds"] + solved["seconds"]

    def surrogate(self, file: Path) -> tuple[float, float]:
        """Equation 11, read as the sum of beta_k <atom_k, theta>^2 / 2 with each beta_k fitted."""
        left, right = (load_file(file)[side] for side in ("left", "right"))

        def measure(x: Array) -> Array:
            return np.asarray(((x @ right) * left).sum(axis=-2))

        a = measure(self.points)
        gram = (left.T @ left) * (right.T @ right)
        pull = (a * measure(self.residuals)).sum(axis=0)
        beta = np.maximum(np.linalg.lstsq(gram * (a.T @ a), pull)[0], 0)
        gaps = self.residuals - (left * (beta * a)[:, None]) @ right.T
        theta = self.points[0].copy()
        for _ in range(STEPS):
            theta -= RATE * L2 * theta + (left * beta * measure(theta)) @ right.T
        worst = float(np.linalg.norm(gaps, axis=(1, 2)).max())
        return worst / self.largest, self.set_up.evaluate(theta)[0]

    def table_2(self) -> Iterator[Row]:
        dense = self.train("--dense")
        yield ("Dense", "", 0, f"{dense['loss']:.4f}", "1")
        for rank in self.set_up.ranks:
            file = self.operators[rank] = self.bench.folder / f"shepard-{rank}"
            other = self.bench.folder / "other"
            results = {
                "Algorithm 1, printed weights": self.convert(rank, other, "--inverse-distance"),
                "Repaired, `shepard`": self.convert(rank, file),
                "Repaired, `quadratic`": self.convert(rank, other, "--form", "quadratic"),
            }
            error, loss = self.surrogate(file)
            yield ("Algorithm 1, printed surrogate", rank, error, f"{loss:.4f}", "")
            for remainder in ("drop", "carry"):
                run = self.train("--rank", rank, "--remainder", remainder)
                results[f"`train`, {remainder}"] = (run["worst_error"], run["loss"], run["seconds"])
            for tolerance in (0.1, 0.4) if rank == 10 else ():
                run = self.train("--rank", rank, "--tolerance", tolerance)
                name = f"`train`, carry, `--tolerance {tolerance}`"
                results[name] = (run["worst_error"], run["loss"], run["seconds"])
            for name, (error, loss, seconds) in results.items():
                yield (name, rank, float(error), f"{loss:.4f}", f"{dense['seconds'] / seconds:.2g}")

    def table_1(self) -> Iterator[Row]:
        converted = {
            f"`shepard`, K = {k}": ["--operator", self.operators[k]] for k in self.operators
        }
        for name, flags in [("Original", []), *converted.items()]:
            test = self.bench.report("ulra", "--problem", self.problem, *flags)
            keys = ("effective_rank", "stack_effective_rank", "decay_exponent", "score", "verdict")
            yield (name, *(test[key] for key in keys))

    def conjecture_3(self) -> Iterator[Row]:
        stack = self.bench.save("stack", self.residuals.transpose(1, 2, 0).copy())
        for share in (2, 1, 0.5, 0.25, 0.125):
            goal = ("--slice-tolerance", share * self.largest / 4, "--convergence", 1e-3)
            fit = self.bench.report("decompose", stack, *goal, "-o", self.bench.folder / "cp")
            yield (share, fit["rank"], fit["rank_lower_bound"])

    def proposition_2(self) -> Iterator[Row]:
        """Each point leaves one group of hidden units alive, and no two groups share a unit."""
        for size in (1, 5):
            gradients = []
            for first in range(0, self.set_up.hidden, size):
                theta = self.points[0].copy()
                theta[:-1, self.set_up.x.shape[1]] = -1000
                theta[first : first + size] = self.points[0][first : first + size]
                gradients.append(self.set_up.evaluate(theta)[1][:-1])
            stack = self.bench.save("disjoint", np.stack(gradients, axis=2))
            test = self.bench.report("ulra", "--residuals", stack, "--tolerance", 0.01)
            yield (size, len(gradients), test["rank"], test["shared_rank"])


def main() -> None:
    set_ups = {"synthetic": paper.synthetic, "mnist": paper.mnist}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set_ups", nargs="*", choices=[*set_ups, []], help="default: both")
    parser.add_argument("--program", type=Path, default=Path("build/rankstream"))
    arguments = parser.parse_args()
    for key in arguments.set_ups or set_ups:
        with tempfile.TemporaryDirectory() as folder:
            study = Study(Bench(arguments.program, Path(folder)), set_ups[key]())
            print(f"\n## {study.set_up.name}")
            show("Table 2", ("Method", "K", "Error", "Loss", "Times sooner"), study.table_2())
            header = ("Operator", "Effective rank", "Of the stack", "Decay", "Score", "Verdict")
            show("Table 1", header, study.table_1())
            groups = ("Live units", "Points", "Rank, each alone", "Rank, one basis")
            show("Proposition 2", groups, study.proposition_2())
            ranks = ("ε over the largest residual", "K", "Lower bound")
            show("Conjecture 3", ranks, study.conjecture_3())


if __name__ == "__main__":
    main()
