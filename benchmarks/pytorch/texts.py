"""Debian's fortunes."""

import random
from pathlib import Path

FORTUNES = Path("/usr/share/games/fortunes")


def texts(language: str = "") -> tuple[str, str]:
    """Shuffled, with a twentieth held out. The language is a folder's name; English has none."""
    files = sorted(
        file
        for file in (FORTUNES / language).iterdir()
        if file.is_file() and not file.suffix and "art" not in file.name
    )
    pieces = sorted({piece for file in files for piece in file.read_text().split("\n%\n")})
    random.Random(0).shuffle(pieces)
    cut = len(pieces) // 20
    return "\n\n".join(pieces[cut:]), "\n\n".join(pieces[:cut])
