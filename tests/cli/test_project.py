"""The build's own promises: the installed package, set-up and the layout check."""

import os
import runpy
import shutil
import subprocess


def test_a_separate_project_uses_the_installed_package(root, tmp_path):
    def call(*words):
        return subprocess.check_output(words, cwd=tmp_path, text=True)

    call("cmake", "--install", root / "build", "--prefix", tmp_path / "prefix")
    shutil.copytree(root / "examples/library", tmp_path / "example")
    call(
        "cmake",
        "-G",
        "Ninja",
        "-S",
        "example",
        "-B",
        "out",
        f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix",
    )
    call("cmake", "--build", "out")
    assert call("out/circle").split() == ["1", "0"]
    assert "2 -> 32 relu" in call("prefix/bin/rankstream", "inspect", "circle.safetensors")


def set_up(root, folder, system, user):
    """Runs the script where only cmake is missing, with mocks that echo their arguments."""
    mocks = {
        "dpkg-query": '[ "$3" = cmake ] || echo installed',
        "apt-get": 'echo "ran apt-get $*"',
        "sudo": 'echo "ran sudo"; "$@"',
        "id": f"echo {user}",
    }
    for name, body in mocks.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    (folder / "os-release").write_text(system)
    settings = {"PATH": f"{folder}:{os.environ['PATH']}", "OS_RELEASE": f"{folder}/os-release"}
    command = [root / "scripts/setup.sh", "build"]
    return subprocess.check_output(command, env=settings, stderr=subprocess.STDOUT, text=True)


def test_set_up_installs_only_what_is_missing_and_says_so(root, tmp_path):
    debian = 'ID=debian\nVERSION_ID="12"\n'
    as_root = set_up(root, tmp_path, debian, user=0)
    assert "Installing with apt-get: cmake\n" in as_root
    assert as_root.endswith("--no-install-recommends cmake\n")
    assert "sudo" not in as_root
    assert "ran sudo" in set_up(root, tmp_path, debian, user=1000)


def test_set_up_only_lists_packages_on_other_systems(root, tmp_path):
    said = set_up(root, tmp_path, "ID=fedora\nVERSION_ID=41\n", user=0)
    assert "cmake" in said
    assert "ran apt-get" not in said


def test_the_layout_check_finds_an_upward_include(root, tmp_path):
    problems = runpy.run_path(str(root / "scripts/check_layers.py"))["problems"]
    shutil.copytree(root / "docs", tmp_path / "docs")
    (tmp_path / "src/kernels").mkdir(parents=True)
    (tmp_path / "src/kernels/a.cc").write_text('#include "core/a.h"\n#include "formats/a.h"\n')
    (found,) = problems(tmp_path)
    assert "not formats/" in found
