"""The C of a compressed model, one row at a time, beside the compiled forms of its original."""

import contextlib
import ctypes
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import tl2cgen
import treelite

import rankstream
from benchmarks import tables
from benchmarks.harness import THREADS, Bench, Line
from benchmarks.suite import Split
from benchmarks.workloads import MEASURES, fitted_catboost

DRIVER = Path(__file__).with_name("one_row.cc")
FLAGS = "-O3", "-march=native", "-shared", "-fPIC"
CHOSEN = "power_plant", "white_wine", "cpu_activity", "check_times", "CASP", "diamonds"


class Rows(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in ("count", "numbers_each", "texts_each")] + [
        (name, ctypes.c_void_p) for name in ("numbers", "texts", "answers")
    ]


def built(compiler: str, source: Path, output: Path, *flags: str) -> ctypes.CDLL:
    subprocess.run([compiler, *FLAGS, *flags, source, "-o", output, "-lm"], check=True)
    return ctypes.CDLL(str(output))


def microseconds(timer: Any, frame: Any, expected: Any, *function: Any) -> float:
    """It also checks that the compiled form gives the `expected` answers."""
    numbers = np.ascontiguousarray(frame.select_dtypes("number"), float)
    cells = frame.select_dtypes(exclude="number").to_numpy(object)
    texts = (ctypes.c_char_p * cells.size)(*(cell.encode() for cell in cells.flat))
    answers = np.zeros(len(frame) + 1)
    places = numbers.ctypes.data, ctypes.addressof(texts), answers.ctypes.data
    timer.restype = ctypes.c_double
    took = timer(*function, ctypes.byref(Rows(*numbers.shape, cells.shape[1], *places)))
    # CatBoost's export holds its borders in fewer digits, so a few rows go another way.
    if np.mean(np.isclose(answers[:-1], expected, 1e-3, 1e-3 * np.std(expected))) < 0.9:
        raise RuntimeError("A compiled model does not give its original's answers.")
    return 1e6 * float(took)


def beside(model: Any, split: Split, folder: Path, driver: Any, rival: float) -> tuple[float, str]:
    """How much quicker the compressed model is, at the size that `compress` chooses."""
    small = rankstream.compress(model, split.x, threads=THREADS)
    small.export(folder / "small.c")
    function = built("gcc", folder / "small.c", folder / "small.so").small_predict_columns
    took = microseconds(driver.time_rankstream, split.held_x, small.predict(split.held_x), function)
    own, theirs = (MEASURES["RMSE"](each, split.held_x, split.held_y) for each in (small, model))
    text = f"{rival / took:.1f}x ({took:.2f} µs against {rival:.2f}), in {small.bytes / 1e3:.0f} kB"
    return rival / took, f"{text} at {own / theirs:.3f}x the loss"


def catboost_case(split: Split, folder: Path) -> tuple[float, str]:
    model, split, _ = fitted_catboost(split, classes=False)
    pool = catboost.Pool(split.x, cat_features=model.get_cat_feature_indices())
    model.save_model(str(folder / "trees.cpp"), format="cpp", pool=pool)
    flags = "-DCATBOOST", f'-DMODEL="{folder}/trees.cpp"'
    driver = built("g++", DRIVER, folder / "driver.so", *flags)
    rival = microseconds(driver.time_catboost, split.held_x, model.predict(split.held_x))
    return beside(model, split, folder, driver, rival)


def through_tl2cgen(folder: Path, x: Any) -> Any:
    """With its branches annotated by the training rows."""
    trees = treelite.frontend.load_lightgbm_model(folder / "trees.txt")
    counts = folder / "branches.json"
    tl2cgen.annotate_branch(trees, tl2cgen.DMatrix(x.to_numpy()), counts)
    settings = {"annotate_in": str(counts)}
    with contextlib.redirect_stdout(sys.stderr):
        tl2cgen.export_lib(trees, "gcc", folder / "trees.so", settings, options=list(FLAGS[:2]))
    return ctypes.CDLL(str(folder / "trees.so")).predict


def through_lleaves(folder: Path) -> Any:
    python = Path(sys.prefix).with_name("lleaves") / "bin/python"
    script = "import lleaves; lleaves.Model('trees.txt').compile('leaves.o')"
    subprocess.run([python, "-c", script], cwd=folder, check=True)
    return built("gcc", folder / "leaves.o", folder / "leaves.so").forest_root


def lightgbm_case(split: Split, folder: Path, **settings: Any) -> tuple[float, str]:
    """Both sides get a text's level as a number, since the compiled trees take nothing else."""
    levels = {name: np.unique(split.x[name]) for name in split.x.select_dtypes(exclude="number")}
    x, held_x = (
        part.assign(**{name: own.searchsorted(part[name]) for name, own in levels.items()}).astype(
            float
        )
        for part in (split.x, split.held_x)
    )
    split = Split(x, held_x, split.y, split.held_y)
    model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=THREADS, **settings).fit(x, split.y)
    model.booster_.save_model(folder / "trees.txt")
    driver, expected = built("g++", DRIVER, folder / "driver.so"), model.predict(held_x)
    rival = min(
        microseconds(driver.time_tl2cgen, held_x, expected, through_tl2cgen(folder, x)),
        microseconds(driver.time_lleaves, held_x, expected, through_lleaves(folder)),
    )
    return beside(model, split, folder, driver, rival)


def one_row(bench: Bench) -> Iterator[Line]:
    splits = {table.name: table.split for table in tables.from_packages() if table.name in CHOSEN}
    rivals: dict[str, Callable[[Split, Path], tuple[float, str]]] = {
        "CatBoost's C++ export": catboost_case,
        "LightGBM's 500 trees, compiled": partial(
            lightgbm_case, n_estimators=500, learning_rate=0.05
        ),
        "LightGBM's default 100 trees, compiled": lightgbm_case,
    }
    for k, (rival, case) in enumerate(rivals.items()):
        ratios = []
        for name, split in splits.items():
            (folder := bench.folder / f"compiled {k} {name}".replace(" ", "_")).mkdir()
            ratio, text = case(split, folder)
            ratios.append(ratio)
            yield Line(f"{name}: one row in C, quicker than {rival}", text)
        mean = statistics.geometric_mean(ratios)
        measured = f"{mean:.1f}x, from {min(ratios):.1f}x to {max(ratios):.1f}x"
        yield Line(f"One row in C, quicker than {rival}", measured, "at least 10x", mean >= 10)


CASES = {"compress-c": one_row}
