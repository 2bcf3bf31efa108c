"""Runs the built program as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("RANKSTREAM", ROOT / "build/rankstream"))
# The package as built, for this process and for those that it starts.
os.environ["PYTHONPATH"] = str(ROOT / "build/python")
sys.path.insert(0, os.environ["PYTHONPATH"])


class Program:
    def command(self, *words):
        return [str(word) for word in (PROGRAM, *words)]

    def __call__(self, *words, status=0, **options):
        done = subprocess.run(self.command(*words), capture_output=True, timeout=300, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def model_bytes(self, *words, **options):
        self("train", *words, "-o", "bytes.safetensors", **options)
        return Path("bytes.safetensors").read_bytes()


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Program()


@pytest.fixture
def survey():
    """A header and rows whose state follows from the depth and the site."""
    random = np.random.default_rng(1)
    rows = [["depth", "load", "day", "site", "state"]]
    for i in range(60):
        depth = round(random.uniform(1, 4), 2)
        site = ["hill", "dale, east", "moor"][i % 3]
        state = "scellé" if depth + (site == "hill") > 2.8 else "libre"
        day = f"2024-{1 + i % 12:02}-{1 + i * 5 % 28:02}"
        rows.append([str(depth), f"{random.uniform(500, 2500):.1f}", day, site, state])
    return rows


@pytest.fixture
def table(run, survey):
    lines = (",".join(f'"{cell}"' if "," in cell else cell for cell in row) for row in survey)
    path = Path("table.csv")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def wide(run):
    """2,000 rows near a subspace of 12 directions in 600, with three classes in the last column."""
    random = np.random.default_rng(2)
    hidden = random.normal(size=(2000, 12))
    x = hidden @ random.normal(size=(12, 600)) + 0.05 * random.normal(size=(2000, 600))
    np.save("wide.npy", np.column_stack([x, hidden[:, :3].argmax(axis=1)]).astype(np.float32))
    return Path("wide.npy")
