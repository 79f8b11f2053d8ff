"""Every folder under a project's `cache/`, and how large it may grow.

The whole cache may be deleted at any time, so whatever is kept here can be made again.
"""

import os
import shutil
from collections import Counter
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from punnet.core.errors import PunnetError
from punnet.core.files import scratch_folder, staged_file
from punnet.core.images import DECODER_VERSION
from punnet.platform.workspace.folder import Workspace

_GB = 2**30
_DECODED = f"decoder-{DECODER_VERSION}"
# Bytes that this process may still add to a folder before it measures the folder again.
_allowance: Counter[Path] = Counter()


class Area(NamedTuple):
    """One folder of the cache. Without `max_bytes`, its user replaces or deletes its own files.

    What is made `from_pixels` lasts only as long as the decoder that gave them.
    """

    name: str
    max_bytes: int | None = None
    from_pixels: bool = False

    def folder(self, space: Workspace) -> Path:
        """It may not exist yet."""
        _drop_outdated(space.cache)
        return (space.cache / _DECODED if self.from_pixels else space.cache) / self.name

    def read(self, space: Workspace, name: str) -> bytes | None:
        with suppress(OSError):
            return (self.folder(space) / name).read_bytes()
        return None

    def keep(self, space: Workspace, name: str, data: bytes) -> None:
        """Write a file whole, within the size limit. A full disk is no failure."""
        folder = self._with_room(space, len(data))
        with suppress(PunnetError), staged_file(folder / name, disposable=True) as draft:
            draft.write_bytes(data)

    def move_in(self, space: Workspace, file: Path, name: str) -> None:
        """`keep`, for a file of a `scratch` folder."""
        folder = self._with_room(space, file.stat().st_size)
        folder.mkdir(parents=True, exist_ok=True)
        file.replace(folder / name)

    def _with_room(self, space: Workspace, size: int) -> Path:
        folder = self.folder(space)
        if self.max_bytes is not None:
            _allowance[folder] -= size
            if _allowance[folder] < 0:
                _allowance[folder] = self.max_bytes // 10
                _trim(folder, self.max_bytes - _allowance[folder] - size)
        return folder


COMPILED = Area("compiled")  # models, compiled for this processor
CONFLICTS = Area("review")  # where people's calls and the gate differ
LOOKS = Area("looks")  # the index that finds copies of a photo
COUNTS = Area("counts", _GB // 2)  # fruit counts for each photo of a run
WRITTEN = Area("written", 2**20)  # hashes of the tables written, to tell when a user changed one
TRANSFERS = Area("transfers")  # uploads and downloads, kept for some days
TO_CHECK = Area("to-check", 2 * _GB)  # the photos of an upload that checking and adapting would use

TRAINING = Area("training", from_pixels=True)  # checkpoints of unfinished trainings
ABLATIONS = Area("ablations", from_pixels=True)
SAMPLES = Area("samples", from_pixels=True)  # tiles and frozen features, laid out by `training/`
HELD_OUT = Area("held-out", from_pixels=True)  # the models' predictions on val and test
LAB = Area("policy-lab", from_pixels=True)  # the fruit that policies are tried on
FEATURES = Area("features", 4 * _GB, from_pixels=True)  # what live suggestions learn from
MASKS = Area("masks", _GB, from_pixels=True)  # outlines of boxes that are not labels
PREVIEWS = Area("previews", _GB, from_pixels=True)  # small copies of scored photos
FRAMES = Area("frames", 8 * _GB)  # the frames in which scored videos' fruit are counted
VIDEOS = Area("videos", 4 * _GB)  # small copies of scored videos, and their marks
THINNING = Area("thinning", from_pixels=True)  # the measurements that rank photos for thinning

# Where projects kept such things before the decoder had a version.
_UNVERSIONED = (
    *("training", "ablations", "tiles", "*-views", "held-out", "features", "masks"),
    *("previews", "tallies"),
)


def scratch(space: Workspace) -> AbstractContextManager[Path]:
    """A folder to work in. It is deleted afterwards, or by the next caller after a kill."""
    return scratch_folder(space.cache)


@cache
def _drop_outdated(root: Path) -> None:
    """Once in a process, delete what other versions of the decoder have left."""
    for pattern in ("decoder-*", *_UNVERSIONED):
        for folder in root.glob(pattern):
            if folder.name != _DECODED:
                shutil.rmtree(folder, ignore_errors=True)


def _trim(folder: Path, max_bytes: int) -> None:
    """Delete the oldest files until the rest fit."""
    with suppress(FileNotFoundError):  # none yet, or another process is trimming too
        found = [one for one in os.scandir(folder) if one.is_file()]
        files = [(one.stat().st_mtime, one.stat().st_size, one.path) for one in found]
        for _, size, path in sorted(files, reverse=True):
            if (max_bytes := max_bytes - size) < 0:
                Path(path).unlink()
