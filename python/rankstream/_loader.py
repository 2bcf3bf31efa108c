"""Imports the compiled core, and names the package that holds a system library that it lacks."""

import importlib
import re

_PACKAGES = {
    "libarchive": "libarchive13",
    "libcsv": "libcsv3",
    "libexpat": "libexpat1",
    "libflint-arb": "libflint-arb2",
    "libflint": "libflint17",
    "libfmt": "libfmt9",
    "libgfortran": "libgfortran5",
    "libhwy": "libhwy1",
    "libisal": "libisal2",
    "liblapacke": "liblapacke",
    "libopenblas": "libopenblas0-pthread",
    "libstdc++": "libstdc++6",
    "libutf8proc": "libutf8proc2",
}


def load_core() -> None:
    try:
        importlib.import_module("rankstream._core")
    except ImportError as failure:
        found = re.search(r"(lib[\w+-]+)\.so[.\d]*(?=: )", str(failure))
        if found is None or found[1] not in _PACKAGES:
            raise
        raise ImportError(
            f"rankstream needs the system library {found[0]}, which could not be loaded "
            f"({failure}). On Debian 12, install the package {_PACKAGES[found[1]]}."
        ) from None


load_core()
