"""Fails on an include that goes against the layout in docs/developers/architecture.md."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLE_ROW = re.compile(r"^\| (\d+) \| `([\w/]+)/` \|", re.MULTILINE)
INCLUDE = re.compile(r'^#include "([\w/]+)/', re.MULTILINE)


def problems(root: Path) -> list[str]:
    table = (root / "docs/developers/architecture.md").read_text()
    rows = {folder: int(row) for row, folder in TABLE_ROW.findall(table)} | {"rankstream": 0}
    found = []
    for top in root / "src", root / "include":
        for file in sorted([*top.rglob("*.h"), *top.rglob("*.cc")]):
            own = file.parent.relative_to(top).as_posix()
            if own not in rows:
                found.append(f"{file}: docs/developers/architecture.md has no row for {own}/")
                continue
            for used in INCLUDE.findall(file.read_text()):
                if used != own and rows.get(used, rows[own]) >= rows[own]:
                    found.append(f"{file}: {own}/ may use only the rows above it, not {used}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems(ROOT)) or 0)
