"""Builds a manylinux wheel on Debian: `wheel.py BUILD_FOLDER OUTPUT_FOLDER`.

auditwheel copies the shared libraries into it, and this adds the licence of each one, and of the
code that is linked statically or comes in headers.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILED_IN = (
    "libarchive-dev", "libcli11-dev", "libexpat1-dev", "libfast-float-dev",
    "libhowardhinnant-date-dev", "liblapacke-dev", "libopenblas-pthread-dev", "libprotozero-dev",
    "librandom123-dev", "nlohmann-json3-dev",
)  # fmt: skip
NOTICE = """\
This wheel holds code from the Debian packages below, unchanged. The file of each name gives its
authors and its licence, and common-licenses/ has the texts that those files refer to. To get a
package's source, run `apt-get source PACKAGE=VERSION` on Debian. The libraries under the LGPL are
separate files in rankstream.libs/, which you may replace.

"""


def output_of(*words: object, **settings: str) -> str:
    tools = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": tools} | settings
    return subprocess.check_output(list(map(str, words)), text=True, env=environment)


def libraries_of(program: Path) -> dict[str, Path]:
    found = re.findall(r"(\S+) => (/\S+)", output_of("ldd", program))
    return {name: Path(path).resolve() for name, path in found}


def replace_ntl(libraries: dict[str, Path], folder: Path) -> None:
    """Debian's FLINT links NTL, only to convert to its types, and NTL links gf2x, which is GPL.

    Nothing here calls those conversions, so the wheel gets a library that has just their names.
    """
    ntl = next(name for name in libraries if name.startswith("libntl."))
    flint = next(path for name, path in libraries.items() if name.startswith("libflint."))
    wanted = output_of("nm", "-D", "--undefined-only", "--just-symbols", flint).split()
    lines = []
    for name, kind, *_ in map(str.split, output_of("nm", "-DP", libraries[ntl]).splitlines()):
        if name in wanted and kind not in "Uvw":
            is_code = kind in "TW"
            lines.append(
                f"void {name}(void) {{ __builtin_trap(); }}"
                if is_code
                else f"__thread void* {name};"
            )
    source = folder / "ntl.c"
    source.write_text("\n".join(lines))
    output_of("cc", "-shared", "-fPIC", f"-Wl,-soname,{ntl}", source, "-o", folder / ntl)


def add_licences(unpacked: Path, libraries: dict[str, Path]) -> None:
    packages = set(COMPILED_IN)
    by_file = {path.name: path for path in libraries.values()}
    for copy in unpacked.glob("rankstream.libs/*"):
        if not copy.name.startswith("libntl-"):
            original = by_file[re.sub(r"-[0-9a-f]{8}(?=\.)", "", copy.name)]
            packages.add(output_of("dpkg-query", "--search", f"*/{original.name}").split(":")[0])
    (about,) = unpacked.glob("*.dist-info")
    folder = about / "licenses" / "bundled"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package)
    for file in distribution("nanobind").files or ():
        if file.name == "LICENSE":
            shutil.copy(str(file.locate()), folder / "nanobind")
    listing = "${Package}: ${source:Package}=${source:Version}\n"
    versions = output_of("dpkg-query", "--show", f"--showformat={listing}", *sorted(packages))
    (folder / "README").write_text(NOTICE + versions)


def require_backend(unpacked: Path) -> None:
    """Only this wheel leaves it out, so pyproject.toml cannot name it."""
    (metadata,) = unpacked.glob("*.dist-info/METADATA")
    field = "Requires-Dist: "
    metadata.write_text(
        metadata.read_text().replace(field, f"{field}nanobind-backend>=1.0\n{field}", 1)
    )


def main(build: Path, output: Path, scratch: Path) -> None:
    output_of(
        *("python", "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT, "-w", scratch),
        *(f"-Cbuild-dir={build}", "-Ccmake.define.RANKSTREAM_PORTABLE=ON", "-Cwheel.py-api=cp311"),
    )
    libraries = libraries_of(build / "python/_core.abi3.so")
    replace_ntl(libraries, scratch)
    output_of(
        *("auditwheel", "repair", "-w", scratch / "repaired", *scratch.glob("*.whl")),
        LD_LIBRARY_PATH=str(scratch),
    )
    output_of("wheel", "unpack", "-d", scratch / "unpacked", *scratch.glob("repaired/*.whl"))
    (unpacked,) = scratch.glob("unpacked/*")
    add_licences(unpacked, libraries)
    require_backend(unpacked)
    output.mkdir(exist_ok=True)
    print(output_of("wheel", "pack", "-d", output, unpacked), end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(temporary))
