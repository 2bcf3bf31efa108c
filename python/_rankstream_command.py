"""The `rankstream` command, which is a compiled program inside the package.

This lies beside the package, since importing that and NumPy takes longer than most commands do.
"""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # The plug-in for Parquet looks for pyarrow beside this package, but it may be elsewhere.
    if (arrow := find_spec("pyarrow")) and arrow.origin:
        folders = [os.environ.get("LD_LIBRARY_PATH"), str(Path(arrow.origin).parent)]
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    # The bundled libraries are found from the program's folder, which the loader cannot learn in a
    # chroot without /proc.
    folder = Path(__file__).parent / "rankstream" / "bin"
    os.environ["LD_ORIGIN_PATH"] = str(folder)
    os.execv(folder / "rankstream", ["rankstream", *sys.argv[1:]])
