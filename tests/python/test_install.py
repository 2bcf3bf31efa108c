"""The portable wheel, in a new environment, and what is said when a system library is missing."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd

EVERY_LINUX_HAS = {"libc", "libgcc_s", "libm", "libpthread", "libstdc++", "libz"}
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
    succeed(
        *(sys.executable, root / "scripts/wheel.py", root / "build-wheel", tmp_path),
        CMAKE_CXX_COMPILER_LAUNCHER="ccache",
        CCACHE_BASEDIR=str(root),
        CXX="c++",
    )
    (wheel,) = tmp_path.glob("*-cp311-abi3-manylinux_2_3[0-5]_*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"rankstream/py.typed", "rankstream/_core.pyi"} <= set(names)
    licences = " ".join(name for name in names if "/licenses/" in name)
    for part in "LICENSE", "libflint-arb", "libgmp", "libopenblas", "nanobind", "LGPL-3":
        assert part in licences
    assert not [name for name in names if "gf2x" in name or "libicu" in name]
    succeed(sys.executable, "-m", "venv", "new")
    succeed("new/bin/pip", "install", "--no-compile", wheel)
    assert [
        line.split()[0].split("=")[0] for line in succeed("new/bin/pip", "freeze").splitlines()
    ] == ["nanobind-backend", "numpy", "rankstream"]

    (module,) = Path("new").rglob("rankstream/_core.*.so")
    linked = re.findall(r"(lib[\w+]+)\S* => (\S+)", succeed("ldd", module))
    outside = {name for name, place in linked if not place.startswith(str(tmp_path))}
    assert {"libc"} <= outside <= EVERY_LINUX_HAS

    place, accuracy = succeed("new/bin/python", "-c", USE).split()
    assert place.startswith(str(tmp_path))
    assert float(accuracy) > 0.95
    assert "accuracy" in succeed("new/bin/rankstream", "train", "table.npy", "-o", "model")
    imported = call("new/bin/rankstream", "--version", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "_rankstream_command" in imported
    assert "numpy" not in imported
    assert succeed("new/bin/python", "-m", "rankstream", "--version").startswith("rankstream")
    assert call("new/bin/rankstream", "train", "absent.csv", "-o", "model").returncode == 2
    assert "rankstream[sklearn]" in call("new/bin/python", "-c", "import rankstream.sklearn").stderr

    pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "y": list("aabb")}).to_parquet("t.parquet")
    command = "new/bin/rankstream", "train", "t.parquet", "-o", "model"
    assert "pip install 'rankstream[arrow]'" in call(*command).stderr
    # The oldest that is allowed, and not beside the package. The other tests have the newest.
    succeed("new/bin/pip", "install", "--no-compile", "--target", "elsewhere", "pyarrow==20.0.0")
    assert "2 classes" in succeed(*command, PYTHONPATH="elsewhere")
    pd.read_parquet("t.parquet").to_feather("t.feather")
    Path("cut").write_bytes(Path("t.feather").read_bytes()[:-30])
    assert call(*command[:2], "cut", "-o", "model", PYTHONPATH="elsewhere").returncode == 2
    use = "import rankstream; rankstream.train('t.parquet')"
    succeed("new/bin/python", "-c", use, PYTHONPATH="elsewhere")


def test_a_build_from_source_names_the_library_that_it_cannot_load(run, tmp_path):
    (tmp_path / "libcsv.so.3").write_text("Not a library.")
    command = sys.executable, "-c", "import rankstream"
    broken = call(*command, LD_LIBRARY_PATH=str(tmp_path), PYTHONPATH=os.environ["PYTHONPATH"])
    assert "install the package libcsv3" in broken.stderr


def test_no_binary_searches_the_current_folder_for_libraries(root):
    for binary in root / "build/rankstream", *root.glob("build/*.so"):
        (path,) = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", succeed("readelf", "-d", binary))
        assert all(folder.startswith(("/", "$ORIGIN")) for folder in path.split(":")), binary
    (module,) = root.glob("build/python/rankstream/*.so")
    assert "PATH" not in succeed("readelf", "-d", module)


def test_a_build_names_the_package_that_it_lacks(root):
    done = call(
        "cmake", "-G", "Ninja", "-S", root, "-B", "out", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"
    )
    assert "install the package libfmt-dev" in " ".join(done.stderr.split())


def test_no_code_leaves_the_registers_of_long_doubles_in_use(root):
    code = succeed("objdump", "--disassemble", "--no-show-raw-insn", root / "build/rankstream")
    assert "%xmm0" in code
    assert not re.findall(".*%mm[0-7].*", code)
