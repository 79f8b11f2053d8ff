"""Writes what lets a bundle stand alone: a README, an example and a package for pip.

The package is `scoring.bundle` and all that it imports, under another name so that it can be
installed beside Punnet.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from packaging.requirements import Requirement

_PACKAGE = "punnet_runtime"
_LIBRARIES = ("numpy", "onnxruntime", "opencv-python-headless", "pillow", "pillow-heif", "pydantic")
_FILES = Path(__file__).with_name("bundle_files")
_SOURCE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^( *from )punnet\b", re.MULTILINE)


def write_runtime(bundle: Path, trust: Sequence[str], facts: Mapping[str, str]) -> None:
    """`trust` are sentences for the README. `facts` may hold users' text."""
    package, punnet = bundle / "runtime-source" / _PACKAGE, distribution("punnet")
    for file in _needed("punnet.scoring.bundle", "punnet.core.privacy"):
        copy = package / file.relative_to(_SOURCE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_IMPORT.sub(rf"\1{_PACKAGE}", file.read_text("utf-8")), "utf-8")
    ranges = {one.name: one.specifier for one in map(Requirement, punnet.requires or ())}
    values = {
        "version": punnet.version,
        "python": punnet.metadata["Requires-Python"],
        "dependencies": json.dumps([f"{name}{ranges[name]}" for name in _LIBRARIES], indent=4),
        "libraries": ", ".join(_LIBRARIES),
        "trust": " ".join(trust),
        # Indented, Markdown shows it as it is.
        "facts": "\n".join(f"    {k + ':':16} {' '.join(v.split())}" for k, v in facts.items()),
    }
    for name in "README.md", "pyproject.toml", "example.py", "__init__.py":
        text = Template((_FILES / f"{name}.in").read_text("utf-8")).substitute(values)
        ((package if name == "__init__.py" else bundle) / name).write_text(text, "utf-8")
    (bundle / "LICENSE").write_text(punnet.read_text("licenses/LICENSE") or "", "utf-8")


def _needed(*modules: str) -> set[Path]:
    """The files of these modules, of their packages, and of all of Punnet's that those import."""
    found: set[Path] = set()
    waiting = [file for module in modules for file in _files_of(module)]
    while waiting:
        if (file := waiting.pop()) in found:
            continue
        found.add(file)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith("punnet."):
                waiting += [f for one in node.names for f in _files_of(f"{node.module}.{one.name}")]
    return found


def _files_of(name: str) -> Iterator[Path]:
    """What importing a dotted name runs, below Punnet's own `__init__.py`."""
    path = _SOURCE
    for part in name.split(".")[1:]:
        path /= part
        yield from filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))
