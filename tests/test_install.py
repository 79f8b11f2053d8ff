"""install.py, with real pip and venv on a tiny project, whose torch is a stand-in."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "punnet"
version = "1"
requires-python = "%s"
"""
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    shutil.copy("punnet-1-py3-none-any.whl", folder)
    return "punnet-1-py3-none-any.whl"
build_wheel = build_editable
"""


def wheel(folder, name, version, code="", metadata="", entry_points=""):
    folder.mkdir(parents=True, exist_ok=True)
    file, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with ZipFile(file, "w") as archive:
        archive.writestr(f"{name}.py", f"version = {version!r}\n{code}")
        head = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        archive.writestr(f"{info}/METADATA", head + metadata)
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/entry_points.txt", entry_points)
        archive.writestr(f"{info}/RECORD", "")
    (folder / "index.html").write_text(
        "".join(f'<a href="{f.name}">' for f in folder.glob("*.whl"))
    )


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "Zoë's clone"
    wheel(
        folder,
        *("punnet", "1", "import sys, torch\ndef main(): print(torch.version, *sys.argv[1:])"),
        *("Requires-Dist: torch\n", "[console_scripts]\npunnet = punnet:main"),
    )
    shutil.copy(ROOT / "install.py", folder)
    (folder / "pyproject.toml").write_text(PROJECT % ">=3.11,<3.99")
    (folder / "backend.py").write_text(BACKEND)
    (folder / "constraints.txt").write_text("torch==2.0\n")
    for index, version in (("usual", "2.0"), ("usual", "3.0"), ("cpu", "2.0+cpu")):
        wheel(tmp_path / index / "torch", "torch", version)
    (tmp_path / "programs").mkdir()
    return folder


def install(clone, *words, cpu_index="cpu"):
    home = clone.parent
    own = {"PATH": str(home / "programs"), "PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1"}
    own |= {"PIP_INDEX_URL": (home / "usual").as_uri(), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    own |= {"PUNNET_TORCH_INDEX": (home / cpu_index).as_uri()}
    command = [sys.executable, clone / "install.py", *words]
    return subprocess.run(command, env=own, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has two builds to choose from.")
@pytest.mark.parametrize(
    ("card", "cpu_index", "torch"),
    [(False, "cpu", "2.0+cpu"), (False, "unreachable", "2.0"), (True, "cpu", "2.0")],
)
def test_the_cpu_build_is_taken_where_there_is_no_card(clone, card, cpu_index, torch):
    if card:
        driver = clone.parent / "programs" / "nvidia-smi"
        driver.write_text("#!/bin/sh\n")
        driver.chmod(0o755)
    first = install(clone, "demo", cpu_index=cpu_index)
    assert first.stdout.splitlines()[-1] == f"{torch} demo", first.stderr
    assert install(clone, "status", "my farm").stdout == f"{torch} status my farm\n"


def test_a_python_out_of_range_is_named_and_leaves_nothing(clone):
    (clone / "pyproject.toml").write_text(PROJECT % ">=3.90,<3.93")
    refused = install(clone, "demo")
    assert refused.returncode == 1
    assert "needs Python 3.90 to 3.92, and this is 3." in refused.stderr
    assert not (clone / ".venv").exists()


@pytest.mark.slow
def test_a_failed_install_leaves_no_environment(clone):
    (clone / "constraints.txt").write_text("torch==9.0\n")
    assert "install failed" in install(clone).stderr
    assert not (clone / ".venv").exists()


def test_every_dependency_has_two_bounds_and_a_tested_version_between_them():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+", line)] == []
    tested = {canonicalize_name(name): pin for name, pin in (one.split("==") for one in lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        assert {bound.operator for bound in wanted.specifier} == {">=", "<"}, wanted
        assert tested[canonicalize_name(wanted.name)] in wanted.specifier, wanted
