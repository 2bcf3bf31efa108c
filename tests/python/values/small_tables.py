"""Small tables in several forms, and quick models of them."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rankstream

ROWS = 240
RANDOM = np.random.default_rng(22)
U, V = RANDOM.normal(size=(2, ROWS)).round(2)
THIRD = RANDOM.permutation(np.arange(ROWS) % 3)
LONG = [8_300_000_000_000_000_001 + k for k in range(4)]  # One and the same as doubles.


def train(*data, **options):
    return rankstream.train(*data, hidden=16, epochs=60, learning_rate=0.02, threads=1, **options)


def fit(*data, **options):
    return rankstream.fit(*data, **{"effort": "quick", "folds": 2, "threads": 1} | options)


both = pytest.mark.parametrize("learn", [train, fit])
in_each_form = pytest.mark.parametrize(
    ("learn", "form"), [(train, "csv"), (fit, "csv"), (fit, "frame"), (train, "parquet")]
)


def table(form="csv", name="t", *, options=None, **columns):
    frame = pd.DataFrame(columns)
    if form != "frame":
        getattr(frame, f"to_{form}")(f"{name}.{form}", index=False, **options or {})
    return frame if form == "frame" else f"{name}.{form}"


def lines(*rows, encoding="utf-8", name="new.csv"):
    Path(name).write_text("\n".join(rows) + "\n", encoding=encoding)
    return name


def printed(run, model, data):
    model.save("m")
    return run("predict", "m", data).stdout.splitlines()[1:]


def exported(model, **options):
    model.export("m.onnx", **options)
    return onnxruntime.InferenceSession("m.onnx")


def onnx_answers(model, **columns):
    session, feed = exported(model, inputs="columns"), {}
    for port in session.get_inputs():
        cells = columns[port.name]
        dtype = {"tensor(string)": object, "tensor(double)": float}.get(port.type, np.float32)
        feed[port.name] = np.array([*map(str, cells)] if dtype is object else cells, dtype)[:, None]
    return session.run(None, feed)[0].squeeze(axis=1)
