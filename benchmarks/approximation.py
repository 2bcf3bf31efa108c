"""The targets for `approximate`."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pwlf
from threadpoolctl import threadpool_limits

from benchmarks.harness import THREADS, Bench, Line

TOLERANCES = (0.1, 0.05, 0.01, 0.005)
# The counts that Codsi, Ngueveu and Gendron published for LinA.
LINA = {
    ("log(x)", "1:32"): (3, 4, 9, 13),
    ("sin(x)", "0:2*pi"): (6, 6, 14, 18),
    ("tanh(x)", "-5:5"): (4, 6, 10, 14),
    ("exp(-100*(x-2)^2)", "0:3"): (6, 6, 12, 16),
}
AWKWARD = {
    "x + exp(-1e8*(x-0.6173)^2)": "0:1",
    "x + 1/cosh(900*(x-0.35))^6": "0:1",
    "exp(-1/x^2)": "-1:1",
    "sin(x)/x": "-3:3",
    "0*x": "0:1",
    "sqrt(x)": "0:1",
    "abs(x)": "-1:1",
}


def approximate(bench: Bench, *words: object) -> dict[str, Any]:
    return bench.report("approximate", *words, "-o", bench.folder / "network")


def proved_within(reports: list[dict[str, Any]], seconds: float) -> bool:
    return all(
        r["tolerance_met"] and r["evidence"] == "proved" and r["seconds"] < seconds for r in reports
    )


def pieces(bench: Bench) -> Iterator[Line]:
    for (formula, ends), most in LINA.items():
        reports = [
            approximate(bench, formula, "--domain", f"x={ends}", "--tolerance", t)
            for t in TOLERANCES
        ]
        counts = [report["pieces"] for report in reports]
        yield Line(
            f"`{formula}` on {ends}: pieces at tolerances {str(TOLERANCES)[1:-1]}",
            f"{str(counts)[1:-1]}, in at most {max(r['seconds'] for r in reports):.3f} s",
            f"at most LinA's {str(most)[1:-1]}, in 0.2 s",
            proved_within(reports, 0.2) and all(np.less_equal(counts, most)),
        )
    reports = [
        approximate(bench, f, "--domain", f"x={ends}", "--tolerance", 1e-3)
        for f, ends in AWKWARD.items()
    ]
    slowest = f"{max(r['seconds'] for r in reports):.3f} s"
    work = "Two spikes, a limit, 0/0, a root, a kink and zero, at 0.001: the slowest"
    yield Line(work, slowest, "proved in 0.2 s", proved_within(reports, 0.2))


def hard(bench: Bench) -> Iterator[Line]:
    gelu = approximate(bench, "gelu(x)", "--domain", "x=-8:8", "--tolerance", 1e-6)
    measured = f"{gelu['pieces']} pieces in {gelu['seconds']:.2f} s"
    yield Line("GELU on -8:8 at 1e-6", measured, "proved in 5 s", proved_within([gelu], 5))
    bump = approximate(bench, "x*exp(-x^2-y^2)", "--domain", "x=0.5:2,y=0.5:2", "--tolerance", 0.01)
    yield Line(
        "`x*exp(-x^2-y^2)` on [0.5, 2]² at 0.01",
        f"{bump['units']} units in {bump['seconds']:.2f} s",
        "at most 4 units, proved in 30 s",
        bump["units"] <= 4 and proved_within([bump], 30),
    )
    began = time.perf_counter()
    with contextlib.suppress(RuntimeError):
        approximate(bench, "sin(1/x)", "--domain", "x=1e-9:1", "--tolerance", 0.01)
    spent = time.perf_counter() - began
    yield Line("Refusing `sin(1/x)` on 1e-9:1", f"{spent:.2f} s", "within 2 s", spent < 2)
    x = np.linspace(0, 100, 1_500_000)
    table = bench.save("curve", np.column_stack([x, np.sin(x) * np.sqrt(x)]))
    rows = approximate(bench, "--table", table, "--tolerance", 1e-3)
    measured = f"{rows['pieces']} pieces in {rows['seconds']:.1f} s"
    yield Line("A table of 1.5 million rows", measured, "seconds", proved_within([rows], 20))


def beside_pwlf(bench: Bench) -> Iterator[Line]:
    """pwlf fits 1,000 even samples with its defaults, and is judged at those alone."""
    cases = (("tanh(x)", np.tanh, -5, 5, 9), ("log(x)", np.log, 1, 32, 4))
    for formula, f, low, high, count in cases:
        ours = approximate(bench, formula, "--domain", f"x={low}:{high}", "--pieces", count)
        x = np.linspace(low, high, 1000)
        with threadpool_limits(THREADS):
            began = time.perf_counter()
            peer = pwlf.PiecewiseLinFit(x, f(x), seed=0)
            peer.fit(count)
            ratio = (time.perf_counter() - began) / ours["seconds"]
        error = np.abs(peer.predict(x) - f(x)).max()
        yield Line(
            f"`{formula}` in {count} pieces, beside pwlf",
            f"error {ours['error']:.4f} against {error:.4f}, {ratio:.0f}x sooner",
            "a smaller error, at least 100x sooner",
            bool(ours["error"] < error and ratio >= 100),
        )


CASES: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "pieces": pieces,
    "hard-functions": hard,
    "pwlf": beside_pwlf,
}
