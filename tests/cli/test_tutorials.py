"""Follows each tutorial as a reader would, and compares what it prints with what the page shows.

A `text` block is the output of the code block before it. In it, a line of `...` stands for any
lines that the page leaves out. Run as a script, this file follows one page in the current folder.
"""

import contextlib
import io
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(ROOT.glob("docs/tutorials/*.md"))
NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?)")
TIME = re.compile(r"\b\d[\d.]* (?:ms|s|min)\b")


def steps(text):
    """Each code block as [language, code, the output shown for it or None]."""
    found = []
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M):
        if language == "text":
            assert found, f"No code prints this:\n{body}"
            assert found[-1][2] is None, f"No code prints this:\n{body}"
            found[-1][2] = body
        else:
            assert language in ("sh", "python"), f"This block would go unchecked:\n{body}"
            found.append([language, body, None])
    return found


def outputs(text):
    """Runs the blocks here, and yields what each prints.

    A command's standard error counts. Python's does not, since libraries draw progress bars there.
    """
    names = {"__name__": "__main__"}
    for language, code, _ in steps(text):
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(code, names)
            yield printed.getvalue()
        else:
            script = re.sub(r"^(pip|make|sudo) .*", "", code, flags=re.M)
            done = subprocess.run(
                ["sh", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            )
            assert done.returncode == 0, f"{code}{done.stdout}"
            yield done.stdout


def same_number(shown, printed, is_f1, is_chosen):
    """Counts are exact. Measurements vary, because another processor rounds training otherwise."""
    a, b = (float(number.rstrip("%").replace(",", "")) for number in (shown, printed))
    if shown.endswith("%") or printed.endswith("%"):
        return shown[-1] == printed[-1] and abs(a - b) <= 2
    if is_chosen:
        return a / 3 <= b <= 3 * a
    if "." not in shown:
        return a == b
    # One row of a few hundred moves F1 by 0.01.
    rough = is_f1 or re.search(r"\.\d\d$", shown)
    return math.isclose(
        a, b, rel_tol=0.01, abs_tol=0.04 if rough else min(0.01, 0.002 + abs(a) / 10)
    )


def same_line(shown, printed):
    a, b = (NUMBER.split(" ".join(TIME.sub("TIME", line).split())) for line in (shown, printed))
    # Rounding may make `compress` choose another of its networks.
    is_chosen = shown.startswith(("Size ", "On 95% of new rows"))
    return a[::2] == b[::2] and all(
        same_number(a[k], b[k], "%" in shown and k == len(a) - 2, is_chosen)
        for k in range(1, len(a), 2)
    )


def same_lines(shown, printed):
    if not shown:
        return not printed
    if shown[0].strip() == "...":
        return any(same_lines(shown[1:], printed[k:]) for k in range(len(printed) + 1))
    return bool(printed) and same_line(shown[0], printed[0]) and same_lines(shown[1:], printed[1:])


def agrees(shown, printed):
    return same_lines(*(list(filter(str.strip, text.splitlines())) for text in (shown, printed)))


def follow(page, folder):
    settings = os.environ | {"PATH": f"{ROOT}/build:{os.environ['PATH']}", "MPLBACKEND": "agg"}
    command = [sys.executable, __file__, page]
    subprocess.run(command, cwd=folder, env=settings, timeout=600, check=True)
    printed = json.loads((folder / "printed.json").read_text())
    for (_, code, shown), output in zip(steps(page.read_text()), printed, strict=True):
        assert shown is None or agrees(shown, output), f"{code}\nprinted\n{output}\nnot\n{shown}"


def marked(page):
    return pytest.param(page, marks=[pytest.mark.slow] * ("from_pretrained" in page.read_text()))


@pytest.mark.parametrize("page", list(map(marked, PAGES)), ids=lambda page: page.name)
def test_a_tutorial_prints_and_draws_what_it_shows(page, tmp_path):
    follow(page, tmp_path)
    text = page.read_text()
    saved = re.findall(r'savefig\("([^"]+)"', text)
    assert saved
    assert re.findall(r"!\[[^\]]*\]\(\.\./pictures/([^)]+)\)", text) == saved
    for name in saved:
        drawn, kept = imread(tmp_path / name), ROOT / "docs/pictures" / name
        assert drawn.shape[:2] == imread(kept).shape[:2], name
        assert drawn.min() < drawn.max(), f"{name} is blank"
        assert kept.stat().st_size < 80_000, name


def test_the_readme_prints_what_it_shows(tmp_path):
    for folder in "build", "examples":
        (tmp_path / folder).symlink_to(ROOT / folder)
    follow(ROOT / "README.md", tmp_path)


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("loss  0.4187, 80.27%", "loss 0.4203, 80.9%\n\n", True),
        ("Time 2.335 s", "Time 840 ms", True),
        ("a\n...\nd", "a\nb\nc\nd", True),
        ("Size 3.95 kB, from 985 kB", "Size 5.3 kB, from 990 kB", True),
        ("Size 3.95 kB, from 985 kB", "Size 25.1 kB, from 985 kB", False),
        ("loss 0.4187", "loss 0.4307", False),
        ("loss 0.0229", "loss 0.0285", False),
        ("loss 0.4187", "loss -0.4187", False),
        ("loss 0.4187", "loss nan", False),
        ("loss 0.4187", "gain 0.4187", False),
        ("80.27%", "78.17%", False),
        ("80.27%", "80.27", False),
        ("3,954 rows", "3,955 rows", False),
        ("a", "a\nb", False),
        ("a\nb", "a", False),
        ("a\n...\nd", "a\nd\nc", False),
    ],
)
def test_only_rounding_times_and_marked_gaps_may_differ(shown, printed, expected):
    assert agrees(shown, printed) == expected


def test_a_page_with_wrong_output_or_a_failing_command_fails(tmp_path):
    page = tmp_path / "page.md"
    start = "```python\nx = 6\n```\n```sh\npip install nothing\necho 7 > y\n```\n"
    start += "```python\nprint(x * int(open('y').read()))\n```\n"
    page.write_text(start + "```text\n42\n```\n")
    follow(page, tmp_path)
    page.write_text(start + "```text\n43\n```\n")
    with pytest.raises(AssertionError, match=r"printed\n *42"):
        follow(page, tmp_path)
    page.write_text("```sh\nfalse\ntrue\n```\n")
    with pytest.raises(subprocess.CalledProcessError):
        follow(page, tmp_path)


if __name__ == "__main__":
    Path("printed.json").write_text(json.dumps(list(outputs(Path(sys.argv[1]).read_text()))))
