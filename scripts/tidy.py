"""Runs clang-tidy on every unit of the build, and remembers the ones that passed.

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
# These are built by other projects or presets, so the build's database does not list them.
UNLISTED = ("examples/library/*.cc", "tests/fuzz/*.cc")


def compile_flags(build: Path) -> dict[Path, list[str]]:
    """The flags for each source file, without the compiler, the output and GCC's own warnings."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        kept = words[1 : words.index("-o")]
        flags[Path(entry["file"])] = [*kept, "-Wno-unknown-warning-option"]
    like_a_test = next(found for file, found in flags.items() if "rankstream_tests" in str(file))
    for pattern in UNLISTED:
        flags.update(dict.fromkeys(ROOT.glob(pattern), like_a_test))
    return flags


def check(file: Path, flags: list[str], salt: bytes, passed: Path) -> bool:
    text = subprocess.run(["g++", "-E", "-C", "-P", *flags, file], capture_output=True).stdout
    mark = passed / hashlib.sha256(salt + text.replace(bytes(ROOT), b"")).hexdigest()
    if text and mark.exists():
        return True
    command = [TIDY, "--quiet", f"--config-file={ROOT}/.clang-tidy", str(file), "--", *flags]
    began = time.monotonic()
    result = subprocess.run(command, capture_output=True, text=True)
    print(f"clang-tidy: {file.name} took {time.monotonic() - began:.0f} s", flush=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("cache", type=Path, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    salt = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    flags = compile_flags(arguments.build)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passes = list(pool.map(lambda file: check(file, flags[file], salt, arguments.cache), flags))
    print(f"clang-tidy: {sum(passes)} of {len(passes)} units are clean")
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
