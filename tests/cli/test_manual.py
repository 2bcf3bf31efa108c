"""Runs the samples in the README, the manual and --help, on files of the names that they use."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SET_UP = "make", "pip ", "cmake "  # These are what the test itself runs under.


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def write_table(name, header, rows):
    np.savetxt(name, rows, "%g", ",", header=header, comments="")


@pytest.fixture
def shell(run):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 3))
    write_table("table.csv", "area,age,floor,price", np.c_[x, x @ [3, -1, 2]])
    write_table("new.csv", "area,age,floor", x[:5])
    write_table("curve.csv", "x,y", np.c_[x[:, 0], np.sin(x[:, 0])])
    write_table("inside.csv", "a,b,c", x[:20] / 9)
    write_table("outside.csv", "a,b,c", x[:20] + 4)
    write_table("truth.csv", "a,b,sum,carry", [[0, 0, 0, 0], [0, 1, 1, 0], [1, 1, 0, 1]])
    np.save("rows.npy", np.c_[x, x[:, 0] > 0])
    np.save("images.npy", random.random((200, 6, 6)))
    np.save("labels.npy", np.arange(200) % 3)
    cube = np.einsum("ik,jk,lk->ijl", *random.random((3, 12, 3)))
    np.save("cube.npy", cube)
    np.save("gradients.npy", cube)
    shutil.copy(ROOT / "tests/fuzz/seeds/adder.bench", ".")
    for folder in "examples", "build":
        Path(folder).symlink_to(ROOT / folder)
    run("train", "table.csv", "-o", "model.safetensors")
    settings = os.environ | {
        "PATH": f"{ROOT}/build:{os.environ['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }

    def call(*words):
        done = subprocess.run(words, capture_output=True, text=True, env=settings, timeout=300)
        assert done.returncode == 0, f"{words[-1]}\n{done.stdout}{done.stderr}"
        return done.stdout

    return call


def samples(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [("sh", "-c", line) for line in lines if not line.startswith(SET_UP)]
    return commands + [(sys.executable, "-c", block) for block in blocks(page, "python")]


# The tutorials have a test of their own, which also checks their output.
WITH_SAMPLES = [page for page in PAGES if samples(page) and page.parent.name != "tutorials"]


@pytest.mark.parametrize("page", WITH_SAMPLES, ids=lambda page: page.name)
def test_commands_and_python_samples_run(shell, page):
    for sample in samples(page):
        shell(*sample)


def test_cpp_samples_run_on_the_installed_package(shell):
    shell("cmake", "--install", "build", "--prefix", "prefix")
    shutil.copytree("examples/library", "project")
    code = [block for page in PAGES for block in blocks(page, "cpp")]
    includes = re.findall("^#include.*\n", "".join(code), re.M)
    scopes = ["{\n" + re.sub("#include.*", "", block) + "}\n" for block in code]
    assert len(scopes) >= 2
    Path("project/circle.cc").write_text("".join([*includes, "int main() {\n", *scopes, "}\n"]))
    shell("cmake", "-GNinja", "-Sproject", "-Bout", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix")
    shell("cmake", "--build", "out")
    shell("out/circle")


def helps(run):
    names = re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.M)
    assert len(names) == 14
    return [run(name, "--help").stdout for name in names]


def test_every_help_has_an_example_that_runs(run, shell):
    for text in helps(run):
        shell("sh", "-c", re.search("Example:\n +(rankstream .*)", text)[1])


def test_every_flag_in_the_manual_exists(run):
    known = set(re.findall("--[a-z0-9-]+", "".join(helps(run))))
    for page in PAGES:
        assert set(re.findall("`(--[a-z0-9-]+)", page.read_text())) <= known, page.name


def test_links_lead_somewhere_and_the_contents_list_every_page():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in slugs, f"{page.name}: {name}#{anchor}"
    listed = re.findall(r"\]\((docs/[^)#]*\.md)", PAGES[0].read_text())
    assert {ROOT / name for name in listed} == set(PAGES[1:]) - {ROOT / "docs/index.md"}
