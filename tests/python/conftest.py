import subprocess
import sys
import textwrap

import matplotlib as mpl
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

mpl.use("Agg")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def blobs():
    random = np.random.default_rng(3)
    x = random.normal(size=(240, 6))
    return x, x[:, :3].argmax(axis=1)


@pytest.fixture
def python():
    """Runs a script in a process of its own, and returns what it printed."""

    def run(script):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture
def through_onnx():
    """Exports a model, and gives that file's answers for a frame."""

    def answers(model, frame):
        model.export("m.onnx")
        onnx.checker.check_model("m.onnx", full_check=True)
        session, feed = onnxruntime.InferenceSession("m.onnx"), {}
        for port in session.get_inputs():
            cells = frame[port.name]
            if cells.dtype.kind == "M":
                cells = (cells - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
            texts = port.type == "tensor(string)"
            cells = cells.fillna("").to_numpy(object) if texts else cells.to_numpy(np.float32)
            feed[port.name] = cells[:, None]
        return session.run(None, feed)[0]

    return answers
