"""The README's plot: `fit` beside boosted trees, on ten tables that it was not tuned on."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from lightgbm import LGBMClassifier, LGBMRegressor
from matplotlib.figure import Figure

from benchmarks import suite
from benchmarks.fit_tables import five_folds_of_lightgbm, measure_of, ours
from benchmarks.harness import THREADS, Bench, Line, Run
from benchmarks.tables import Table
from benchmarks.workloads import fitted_catboost, theirs


def catboost(table: Table, **settings: int) -> Run:
    return fitted_catboost(table.split, table.classes, **settings)[2]


def lightgbm(table: Table) -> Run:
    split = table.split
    kinds = dict.fromkeys(split.x.select_dtypes(exclude="number"), "category")
    split = replace(split, x=split.x.astype(kinds), held_x=split.held_x.astype(kinds))
    trees = (LGBMClassifier if table.classes else LGBMRegressor)(n_jobs=THREADS, verbose=-1)
    return theirs(trees, split, measure_of(table), 0)


SIDES: dict[str, dict[str, Callable[[Table], Run]]] = {
    "rankstream fit": {"quick": partial(ours, effort="quick"), "default": ours},
    "CatBoost": {
        "100 trees": partial(catboost, iterations=100),
        "300 trees": partial(catboost, iterations=300),
        "default": catboost,
    },
    "LightGBM": {"default": lightgbm, "five folds": partial(five_folds_of_lightgbm, seed=0)},
}


def numbered(name: str, split: suite.Split) -> Table:
    if split.y.dtype.kind in "if":
        return Table(name, split, False)
    y, held_y = ((part == split.y.min()).astype(int) for part in (split.y, split.held_y))
    return Table(name, replace(split, y=y, held_y=held_y), True)


def plot(bench: Bench) -> Iterator[Line]:
    chosen = [numbered(name, split) for name, split in suite.more_tables().items()]
    runs = [
        {(tool, how): side(table) for tool, own in SIDES.items() for how, side in own.items()}
        for table in chosen
    ]
    figure = Figure((7, 3.2), layout="constrained")
    ax = figure.subplots()
    for tool, own in SIDES.items():
        points = []
        for how in own:
            ratios = [run[tool, how].accuracy / run["CatBoost", "default"].accuracy for run in runs]
            took = sum(run[tool, how].seconds for run in runs)
            points.append((took, statistics.geometric_mean(ratios)))
            ax.annotate(how, points[-1], xytext=(5, 5), textcoords="offset points", fontsize=8)
            spread = f"from {min(ratios):.2f} to {max(ratios):.2f}"
            measured = f"{points[-1][1]:.3f}, {spread}, in {took:.1f} s"
            yield Line(f"Ten tables, {tool}, {how}: loss over CatBoost's", measured)
        ax.semilogx(*zip(*points, strict=True), "o-", label=tool)
    ax.set(xlabel="Seconds for ten tables, on two cores", ylabel="Test loss over CatBoost's")
    ax.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    ax.margins(0.12)
    ax.minorticks_off()
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(picture := bench.program.parent / "error-against-time.png", dpi=110)
    yield Line("The plot", str(picture))


CASES = {"fit-plot": plot}
