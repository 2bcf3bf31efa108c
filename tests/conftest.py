"""Runs the built program as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("RANKSTREAM", ROOT / "build/rankstream"))
# The package as built, for this process and for those that it starts.
os.environ["PYTHONPATH"] = str(ROOT / "build/python")
sys.path.insert(0, os.environ["PYTHONPATH"])


class Program:
    def __init__(self, *start):
        self.start = start or (PROGRAM,)

    def command(self, *words):
        return [str(word) for word in (*self.start, *words)]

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
def packaged(run):
    """The Python package's command, started as pip's script starts it."""
    return Program(sys.executable, "-c", "import _rankstream_command as c; c.main()")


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
def orders():
    """A frame with a column of every kind but free text. All but `noise` bear on the `total`."""
    random, rows = np.random.default_rng(4), 1500
    hours = random.integers(0, 24 * 900, rows // 6).repeat(6)
    frame = pd.DataFrame({
        "size": random.lognormal(size=rows).round(3),
        "noise": random.normal(size=rows).round(3),
        "rebate": np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows).round(2)),
        "placed": pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, unit="h"),
        "shop": [f"shop {k}" for k in random.zipf(1.3, rows) % 90],
        "route": random.integers(1000, 1140, rows),
        "tier": random.choice(np.array(["gold", "Iron", None]), rows),
    })  # fmt: skip
    frame["total"] = (
        np.sin(2 * np.log(frame["size"])) + frame["rebate"].isna() + frame["tier"].isna()
        + (frame["placed"].dt.day_of_week > 4) + frame["placed"].dt.month % 2 + frame["route"] % 2
        + (frame["shop"].str.len() % 2) + 0.1 * random.normal(size=rows)
    ).round(3)  # fmt: skip
    return frame


@pytest.fixture
def wide(run):
    """2,000 rows near a subspace of 12 directions in 600, with three classes in the last column."""
    random = np.random.default_rng(2)
    hidden = random.normal(size=(2000, 12))
    x = hidden @ random.normal(size=(12, 600)) + 0.05 * random.normal(size=(2000, 600))
    np.save("wide.npy", np.column_stack([x, hidden[:, :3].argmax(axis=1)]).astype(np.float32))
    return Path("wide.npy")
