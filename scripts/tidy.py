"""Runs clang-tidy on all the C++ code, and remembers what passed.

Most of its time goes into library headers, so sources that are built alike are checked as one unit.
A unit is checked again when its preprocessed text, the configuration or the tool changes.
"""

import argparse
import hashlib
import json
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"
# Each unit: the target whose flags it takes, and its sources.
UNITS = {
    "tests": ("rankstream_tests", ["tests/**/*_test.cc", "tests/support/*.cc"]),
    "cli": ("rankstream_cli", ["cli/**/*.cc", "src/pages/*.cc", "src/mpi/*.cc"]),
    "upper": ("rankstream", ["src/numerics/*/*.cc", "src/fit/*.cc"]),
    "compress": ("rankstream", ["src/compress/*.cc"]),
    "middle": (
        "rankstream",
        [f"src/{name}/**/*.cc" for name in ("model", "nets", "trees", "export", "explain")],
    ),
    "data": (
        "rankstream",
        [f"src/{name}/*.cc" for name in ("objective", "spec", "infer", "encode", "migrate")],
    ),
    "lower": (
        "rankstream",
        [f"src/{name}/*.cc" for name in ("core", "io", "linalg", "table")],
    ),
    "arrow": ("rankstream_arrow", ["src/arrow/*.cc"]),
    "bindings": ("_core", ["python/bindings/*.cc"]),
    "programs": ("rankstream_tests", ["examples/*/*.cc", "tests/fuzz/*.cc"]),
    "benchmarks": ("hot_kernels", ["benchmarks/*.cc"]),
    **{
        file.stem: ("rankstream", [f"src/kernels/{file.name}"])
        for file in ROOT.glob("src/kernels/*.cc")
    },
}
ENTRY_POINTS = ("main", "consume")  # Each program has one, so they are renamed to share a unit.


def flags_of(target: str, build: Path) -> list[str]:
    """The target's flags, without the compiler and the output. Kernels get one instruction set."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if f"/{target}.dir/" in entry["command"]:
            words = shlex.split(entry["command"])
            kept = words[1 : words.index("-o")]
            return [*kept, "-Wno-unknown-warning-option", "-DHWY_COMPILE_ONLY_STATIC"]
    sys.exit(f"{build} does not build {target}. Configure it with the test preset.")


def sources_of(name: str) -> list[Path]:
    return sorted(file for pattern in UNITS[name][1] for file in ROOT.glob(pattern))


def write_unit(name: str, build: Path) -> Path:
    lines = []
    for number, source in enumerate(sources_of(name)):
        renamed = ENTRY_POINTS if name == "programs" else ()
        lines += [f"#define {word} entry_{number}" for word in renamed]
        lines += [f'#include "{source}"', *(f"#undef {word}" for word in renamed)]
    unit = build / "tidy" / f"{name}.cxx"
    unit.parent.mkdir(exist_ok=True)
    unit.write_text("\n".join(lines) + "\n")
    return unit


def check(name: str, build: Path, salt: bytes, passed: Path) -> bool:
    unit, flags = write_unit(name, build), flags_of(UNITS[name][0], build)
    text = subprocess.run(["g++", "-E", "-C", "-P", *flags, unit], capture_output=True).stdout
    mark = passed / hashlib.sha256(salt + text.replace(bytes(ROOT), b"")).hexdigest()
    if text and mark.exists():
        return True
    renaming = ["--checks=-misc-use-internal-linkage"] if name == "programs" else []
    command = [TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", *renaming, str(unit)]
    command += ["--", *flags]
    began = time.monotonic()
    result = subprocess.run(command, capture_output=True, text=True)
    print(f"clang-tidy: {name} took {time.monotonic() - began:.0f} s", flush=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def unchecked_sources() -> list[Path]:
    listed = {file for name in UNITS for file in sources_of(name)}
    folders = ("src", "cli", "python", "tests", "examples", "benchmarks")
    return [file for top in folders for file in (ROOT / top).rglob("*.cc") if file not in listed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=UNITS, default=list(UNITS))
    arguments = parser.parse_args()
    if left_out := unchecked_sources():
        sys.exit(f"No unit in {__file__} holds {left_out[0]}. Add it to one.")
    arguments.cache.mkdir(parents=True, exist_ok=True)
    salt = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    build, cache = arguments.build.resolve(), arguments.cache
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passes = list(pool.map(lambda name: check(name, build, salt, cache), arguments.only))
    print(f"clang-tidy: {sum(passes)} of {len(passes)} units are clean")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
