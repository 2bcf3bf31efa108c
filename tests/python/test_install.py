"""The wheel, in a new environment, and what is said when a system library is missing."""

import os
import subprocess
import sys
import zipfile

import pandas as pd

USE = """
import numpy as np, rankstream
x = np.random.default_rng(0).normal(size=(200, 3))
np.save("table.npy", np.column_stack([x, x[:, 0] > 0]))
print(rankstream.__file__, rankstream.train("table.npy").training["accuracy"])
"""


def call(*words, **settings):
    environment = {**os.environ, "PYTHONPATH": "", **settings}
    return subprocess.run(words, env=environment, capture_output=True, text=True)


def succeed(*words, **settings):
    done = call(*words, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_gives_the_package_and_the_command(root, tmp_path):
    # Beside build/ and with the same tools, the compiler's cache has every object already.
    quickly = ("--no-build-isolation", f"--config-settings=build-dir={root}/build-wheel")
    succeed(
        *(sys.executable, "-m", "pip", "wheel", "--no-deps", *quickly, root),
        CMAKE_CXX_COMPILER_LAUNCHER="ccache",
        CCACHE_BASEDIR=str(root),
        CXX="c++",
    )
    (wheel,) = tmp_path.glob("*.whl")
    assert {"rankstream/py.typed", "rankstream/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    succeed(sys.executable, "-m", "venv", "new")
    succeed("new/bin/pip", "install", "--no-compile", wheel)
    assert [
        line.split()[0].split("=")[0] for line in succeed("new/bin/pip", "freeze").splitlines()
    ] == ["numpy", "rankstream"]

    place, accuracy = succeed("new/bin/python", "-c", USE).split()
    assert place.startswith(str(tmp_path))
    assert float(accuracy) > 0.95
    assert "accuracy" in succeed("new/bin/rankstream", "train", "table.npy", "-o", "model")
    assert call("new/bin/rankstream", "train", "absent.csv", "-o", "model").returncode == 2
    assert "rankstream[sklearn]" in call("new/bin/python", "-c", "import rankstream.sklearn").stderr

    pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "y": list("aabb")}).to_parquet("t.parquet")
    command = "new/bin/rankstream", "train", "t.parquet", "-o", "model"
    assert "pip install 'rankstream[arrow]'" in call(*command).stderr
    succeed("new/bin/pip", "install", "--no-compile", f"{wheel}[arrow]")
    assert "2 classes" in succeed(*command)
    succeed("new/bin/python", "-c", "import rankstream; rankstream.train('t.parquet')")

    (tmp_path / "libcsv.so.3").write_text("Not a library.")
    broken = call("new/bin/rankstream", "--version", LD_LIBRARY_PATH=str(tmp_path))
    assert "libcsv.so.3" in broken.stderr
    assert "install the package libcsv3" in broken.stderr


def test_a_build_names_the_package_that_it_lacks(root):
    done = call(
        "cmake", "-G", "Ninja", "-S", root, "-B", "out", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"
    )
    assert "install the package libfmt-dev" in " ".join(done.stderr.split())
