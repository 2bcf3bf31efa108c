import subprocess
import sys
import textwrap

import matplotlib as mpl
import numpy as np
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
