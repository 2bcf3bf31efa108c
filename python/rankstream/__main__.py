"""`python -m rankstream` is the command too."""

import sys

from _rankstream_command import main

if __name__ == "__main__":
    sys.exit(main())
