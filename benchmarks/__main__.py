"""Prints a Markdown table of every target beside what was measured.

A shared machine can make any run miss a target of speed, so only a case that breaks is a failure.
"""

import argparse
import os
import platform
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import rankstream
from benchmarks import (
    approximation,
    compiled,
    compression,
    ensembles,
    error_against_time,
    estimators,
    fit_tables,
    hidden_labels,
    low_rank,
    prediction,
    reading,
    real_jobs,
    scale,
    sparse_rows,
    time_to_accuracy,
    training,
    workloads,
)
from benchmarks.harness import THREADS, Bench, has_bfloat16
from benchmarks.pytorch import cases as pytorch

CASES = {
    **time_to_accuracy.CASES,
    **training.CASES,
    **hidden_labels.CASES,
    **workloads.CASES,
    **sparse_rows.CASES,
    **prediction.CASES,
    **fit_tables.CASES,
    **error_against_time.CASES,
    **real_jobs.CASES,
    **compression.CASES,
    **compiled.CASES,
    **ensembles.CASES,
    **reading.CASES,
    **scale.CASES,
    **low_rank.CASES,
    **approximation.CASES,
    **estimators.CASES,
    **pytorch.CASES,
}


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{len(names)} cores of {names[0]}" if names else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; default: all")
    parser.add_argument("--program", type=Path, default=Path("build/rankstream"))
    parser.add_argument("--fashion", type=Path, required=True, help="the Fashion-MNIST folder")
    parser.add_argument("--amino", type=Path, help="Bro's amino acids, 5 x 201 x 61")
    parser.add_argument("--data", type=Path, help="a folder with Banking77, HIV and arena/")
    parser.add_argument("--release", type=Path, help="the program of an earlier release")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")

    # Some cases go past the training values, or ask for a tolerance out of reach, on purpose.
    for category in rankstream.DataWarning, rankstream.ToleranceWarning:
        warnings.simplefilter("ignore", category)
    # JAX has no setting for its threads.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    peers = (f"{name} {version(name)}" for name in ("torch", "jax", "scikit-learn", "catboost"))
    bfloat16 = "with" if has_bfloat16() else "without"
    print(f"{processor()}, {bfloat16} bfloat16; {', '.join(peers)}\n")
    print("| Work | Measured | Target | Met |\n|---|---|---|---|", flush=True)
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            arguments.program,
            Path(folder),
            arguments.fashion,
            arguments.amino,
            arguments.data,
            arguments.release,
        )
        for name in arguments.cases or CASES:
            for line in CASES[name](bench):
                verdict = {True: "yes", False: "**no**", None: ""}[line.met]
                print(f"| {line.work} | {line.measured} | {line.target} | {verdict} |", flush=True)
                missed += [f"- {line.work} (`ONLY={name}`)"] * (line.met is False)
    print("\nMissed:\n" if missed else "\nNo target was missed.", *missed, sep="\n")


if __name__ == "__main__":
    main()
