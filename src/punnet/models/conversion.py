"""Pretrained networks converted for OpenVINO, once for each user of the machine."""

import hashlib
import json
import pkgutil
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_folder
from punnet.models.weights import cache_lock, fetch, user_cache
from punnet.scoring.engine import digest

_GRAPHS_VERSION = 3  # Raise it when a converter's graphs change.
_LIBRARIES = ("openvino", "torch", "transformers")
_DIGESTS = "digests.json"
_REFUSED = 3


def converted(converter: str, source: str) -> Path:
    """The folder that `converter`, named as "module:function", fills from the weights `source`.

    It is made again if it is damaged, or if the weights or the libraries have changed.
    """
    given = sorted(Path(source).glob("*.*")) if Path(source).is_absolute() else []
    stamps = [(file.name, file.stat().st_mtime_ns) for file in given]
    key = repr((converter, source, stamps, _GRAPHS_VERSION, [version(one) for one in _LIBRARIES]))
    name = f"{Path(source).name[:40]}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    folder = user_cache() / "converted" / name
    if _is_intact(folder):
        return folder
    weights = fetch(source)
    with cache_lock("converting"):  # One at a time, as each needs over a gigabyte of memory.
        if not _is_intact(folder):
            shutil.rmtree(folder, ignore_errors=True)
            with staged_folder(folder) as draft:
                _convert_in_a_child(converter, weights, draft, source)
                digests = {file.name: digest(file) for file in draft.iterdir()}
                (draft / _DIGESTS).write_text(json.dumps(digests), encoding="utf-8")
    return folder


def _is_intact(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        digests = json.loads((folder / _DIGESTS).read_bytes())
        return all(digest(folder / name) == known for name, known in digests.items())
    return False


def _convert_in_a_child(converter: str, weights: Path, folder: Path, source: str) -> None:
    """Its memory goes back to the system, and exporting can't disturb this process's threads."""
    command = [sys.executable, "-X", "utf8", "-Pm", __name__, converter, str(weights), str(folder)]
    child = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if child.returncode == _REFUSED:
        raise PunnetError(child.stdout.strip())
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2]
        raise PunnetError(
            f"Preparing {source} for this CPU stopped with code {child.returncode}: {last_words}."
            " Check that 2 GB of memory and 300 MB of disk are free, then try again."
        )


if __name__ == "__main__":
    try:
        pkgutil.resolve_name(sys.argv[1])(Path(sys.argv[2]), Path(sys.argv[3]))
    except PunnetError as error:
        print(error)
        sys.exit(_REFUSED)
