"""The targets for `decompose` and `convert`."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pyttb
import tensorly
from tensorly.decomposition import parafac
from threadpoolctl import threadpool_limits

from benchmarks.harness import (
    THREADS,
    Bench,
    Line,
    Run,
    accuracy,
    peak_megabytes,
    sooner,
    take_turns,
)


def pines(bench: Bench) -> Iterator[Line]:
    cube = np.ascontiguousarray(tensorly.datasets.load_indian_pines().tensor, np.float64)
    command = ("decompose", bench.save("cube", cube), "--rank", 20, "-o", bench.folder / "cp")

    def ours(seed: int) -> Run:
        report = bench.report(*command, "--seed", seed)
        return Run(report["seconds"], report["fit"])

    def theirs(seed: int) -> Run:
        with threadpool_limits(THREADS):
            began = time.perf_counter()
            model = parafac(cube, 20, random_state=seed)
            seconds = time.perf_counter() - began
        error = np.linalg.norm(cube - tensorly.cp_to_tensor(model)) / np.linalg.norm(cube)
        return Run(seconds, float(1 - error))

    own, peer = take_turns(3, ours, theirs)
    fit, wanted = min(run.accuracy for run in own), max(run.accuracy for run in peer)
    work = "CP of Indian Pines at rank 20"
    measured = f"{fit:.5f} (TensorLy {wanted:.5f})"
    yield Line(f"{work}: fit, worst seed", measured, "at least TensorLy's", fit >= wanted)
    yield sooner(f"{work}: sooner than TensorLy's `parafac`", own, peer, 10)
    size = peak_megabytes(bench.program, *command)
    yield Line(f"{work}: peak memory", f"{size:.0f} MB", "at most 120 MB", size <= 120)


def amino(bench: Bench) -> Iterator[Line]:
    work = "CP of amino acids at rank 3"
    if bench.amino is None:
        yield Line(work, "skipped: no package has the data, so give its file as `AMINO`")
        return
    command = ("decompose", bench.amino, "--rank", 3, "-o", bench.folder / "cp")
    plain = bench.report(*command)
    worst = bench.report(*command, "--objective", "worst-slice")["worst_slice_error"]
    yield Line(f"{work}: fit", f"{plain['fit']:.6f}", "at least 0.97494", plain["fit"] >= 0.97494)
    measured = f"{worst:.1f} (least squares leaves {plain['worst_slice_error']:.1f})"
    yield Line(f"{work}: worst slice, under that objective", measured, "at most 275", worst <= 275)


def sparse_blocks(bench: Bench) -> Iterator[Line]:
    """16 blocks of rank one in 100,000 cubed, and as many entries again at random places.

    TensorLy's sparse CP is no rival: it forms a Khatri-Rao product of 10^10 rows.
    """
    random, shape, rank = np.random.default_rng(0), (100_000,) * 3, 16
    places, parts = [random.integers(shape[0], size=(500_000, 3))], [random.random(500_000)]
    for _ in range(rank):
        sides = [random.choice(shape[0], length, replace=False) for length in (25, 25, 50)]
        places.append(np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1).reshape(-1, 3))
        parts.append(np.einsum("i,j,k", *(0.5 + random.random(len(s)) for s in sides)).ravel())
    indices, values = np.concatenate(places), np.concatenate(parts)
    np.savetxt(path := bench.folder / "blocks.tns", np.c_[indices + 1, values], "%d %d %d %.17g")
    command = ("decompose", path, "--rank", rank, "-o", bench.folder / "cp")
    tensor = pyttb.sptensor(indices, values[:, None], shape)

    def ours(seed: int) -> Run:
        report = bench.report(*command, "--seed", seed)
        return Run(report["seconds"] / report["iterations"], report["fit"])

    def theirs(seed: int) -> Run:
        starts = np.random.default_rng(seed).random((3, shape[0], rank))
        with threadpool_limits(THREADS):
            began = time.perf_counter()
            *_, found = pyttb.cp_als(tensor, rank, init=pyttb.ktensor(list(starts)), printitn=0)
            return Run((time.perf_counter() - began) / (found["iters"] + 1), found["fit"])

    own, peer = take_turns(3, ours, theirs)
    work = "CP of a million entries in 100,000³ at rank 16"
    fit, wanted = accuracy(own), accuracy(peer)
    yield Line(f"{work}: fit", f"{fit:.4f} (pyttb {wanted:.4f})", "at least pyttb's", fit >= wanted)
    yield sooner(f"{work}: a sweep, with our set-up, sooner than pyttb's", own, peer, 10)
    size = peak_megabytes(bench.program, *command)
    yield Line(f"{work}: peak memory", f"{size:.0f} MB", "under 500 MB", size < 500)


def quadratic(bench: Bench) -> Iterator[Line]:
    """Ten rank-one measurements of a 1000 x 1000 matrix, sampled from 16 starts."""
    random = np.random.default_rng(0)
    loss = {
        "type": "bilinear",
        "left": bench.save("left", random.normal(size=(10, 1000)) / np.sqrt(1000)),
        "right": bench.save("right", random.normal(size=(10, 1000)) / np.sqrt(1000)),
        "targets": random.normal(size=10).tolist(),
        "l2": 0.01,
    }
    domain = {"type": "trajectory", "steps": 1, "starts": 16, "spread": 1}
    problem = bench.problem("sensing", loss=loss, step=0.01, domain=domain)
    converted = bench.folder / "operator"
    made = bench.report(
        "convert", problem, "--form", "quadratic", "--tolerance", 1e-9, "-o", converted
    )

    def step_seconds(steps: int, *flags: object) -> float:
        fixed = ("--anderson", 0, "--tolerance", 0, "--max-iterations", steps)
        report = bench.report("solve", problem, *fixed, *flags, "-o", bench.folder / "x.npy")
        return float(report["seconds"] / report["iterations"])

    before, after = step_seconds(2000), step_seconds(2000, "--operator", converted)
    work = f"`quadratic` form of a 1000 x 1000 problem, rank {made['rank']}"
    ratio = made["step_seconds_before"] / made["step_seconds_after"]
    yield Line(f"{work}: a step is cheaper by", f"{ratio:.0f}x", "at least 50x", ratio >= 50)
    yield Line(f"{work}: 2,000 steps of `solve`, with its set-up", f"{before / after:.0f}x sooner")
    error = made["relative_error"]
    yield Line(f"{work}: relative residual error", f"{error:.1e}", "under 1e-6", error < 1e-6)
    paid = f"{made['seconds']:.1f} s, paid after {made['break_even_steps']:.0f} steps"
    yield Line(f"{work}: conversion", paid)


CASES: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "cp-pines": pines,
    "cp-amino": amino,
    "cp-sparse": sparse_blocks,
    "quadratic": quadratic,
}
