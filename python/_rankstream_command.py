"""The `rankstream` command, which is compiled into the package's module.

This lies beside the package, since importing that and NumPy takes longer than most commands do.
"""

import os
import resource
import signal
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import ModuleType

CORE = "rankstream._core"


def load_core() -> ModuleType:
    folder = os.path.join(os.path.dirname(__file__), "rankstream")  # noqa: PTH118, PTH120  Slow.
    spec = PathFinder.find_spec(CORE, [folder])
    if CORE in sys.modules or not spec or not spec.loader:
        return import_module(CORE)
    try:
        sys.modules[CORE] = module_from_spec(spec)
    except ImportError:
        return import_module(CORE)  # The package says which library is missing.
    spec.loader.exec_module(sys.modules[CORE])
    return sys.modules[CORE]


def main() -> None:
    # Python's own handler would only take a note of Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # OpenBLAS wants 128 MiB of addresses for each of its threads, and tries for ever.
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    if any(limit != resource.RLIM_INFINITY for limit in limits):
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Arrow's own allocator keeps what is freed, which a memory limit could not allow for.
    if any(word.startswith("--memory-limit") for word in sys.argv):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # All is written by then, and one of Arrow's threads could abort a Python that is tidying up.
    os._exit(load_core().run_command([os.fsencode(word) for word in sys.argv]))
