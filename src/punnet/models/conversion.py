"""One-off conversions of pretrained networks, kept from bloating a process that has no torch."""

import pkgutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from punnet.core.errors import PunnetError

_REFUSED = 3


def convert_apart(converter: str, model: str, folder: Path, cache: Path) -> None:
    """Call `converter`, named as "module:function", with `model` and `folder`.

    A child process does it, whose memory goes back to the system, and conversions into one
    `cache` take turns, as each needs over a gigabyte.
    """
    with FileLock(cache / "converting.lock"):
        if "torch" in sys.modules:  # Its memory is spent already.
            pkgutil.resolve_name(converter)(model, folder)
            return
        command = [sys.executable, "-Pm", __name__, converter, model, str(folder)]
        child = subprocess.run(command, capture_output=True, text=True, errors="replace")
    last_words = child.stderr.strip().rpartition("\n")[2]
    if child.returncode == _REFUSED:
        raise PunnetError(child.stdout.strip())
    if child.returncode:
        raise PunnetError(
            f"Preparing {model} for this CPU stopped with code {child.returncode}: {last_words}."
            " Check that 2 GB of memory and 300 MB of disk are free, then try again."
        )


if __name__ == "__main__":
    try:
        pkgutil.resolve_name(sys.argv[1])(sys.argv[2], Path(sys.argv[3]))
    except PunnetError as error:
        print(error)
        sys.exit(_REFUSED)
