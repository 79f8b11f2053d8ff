"""What a finished job leaves to download."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, ZipInfo

from punnet.platform.jobs.runner import Job

if TYPE_CHECKING:
    from punnet.platform.project import Project

_PIECE_BYTES = 2**20
_OUTPUTS = {
    "score": {"table": "out"},
    "export": {"export": "out"},
    "thin": {"table": "out", "clusters": "cluster_table", "sheet": "sheet", "plots": "plots"},
}


def outputs_of(project: "Project", job: Job) -> dict[str, Path]:
    """Files and folders by name. What a command wrote to a place of its own is not on offer."""
    ours, result = (project.folder / "scores", project.transfers.root), job.result or {}
    paths = {
        name: Path(result[key]).resolve()
        for name, key in _OUTPUTS.get(job.task.kind, {}).items()
        if result.get(key)
    }
    return {
        name: path
        for name, path in paths.items()
        if any(folder.resolve() in path.parents for folder in ours) and path.exists()
    }


def zipped(folder: Path) -> Iterator[bytes]:
    """A zip of a folder, a piece at a time. Photos don't shrink, so nothing is compressed."""
    pipe = _Pipe()
    with ZipFile(pipe, "w", strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("[!.]*")):
            name = path.relative_to(folder)
            if path.is_dir():
                archive.write(path, name)
                continue
            entry = ZipInfo.from_file(path, name, strict_timestamps=False)
            with path.open("rb") as source, archive.open(entry, "w") as target:
                while piece := source.read(_PIECE_BYTES):
                    target.write(piece)
                    yield pipe.drain()
    yield pipe.drain()


class _Pipe(io.BytesIO):
    """Can't be rewound, which makes `ZipFile` write straight through."""

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data
