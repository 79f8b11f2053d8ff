"""Photo files, kept unchanged under their content hash."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from more_itertools import divide

from punnet.core.files import scratch_folder, sync

# Flushes that wait at the same time share the file system's journal commits.
_FLUSHERS = 16


class Drafts:
    """Photos that are written but not yet in the store. Threads may add to it at once."""

    def __init__(self, store: Path, folder: Path) -> None:
        self._store, self._folder = store, folder
        self.targets: dict[Path, Path] = {}

    def add(self, data: bytes, content_hash: str, suffix: str) -> str:
        """Returns the photo's `file`."""
        name = content_hash + suffix.lower()
        file = f"{content_hash[:2]}/{name}"
        draft, target = self._folder / name, self._store / file
        if self.targets.setdefault(draft, target) is target:
            if target.exists() and target.stat().st_size == len(data):
                del self.targets[draft]
            else:
                draft.write_bytes(data)
        return file


class PhotoStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: str) -> Path:
        return self.folder / file

    @contextmanager
    def drafts(self) -> Iterator[Drafts]:
        """What the block adds is on disk when it ends. No file is visible before it is whole."""
        with scratch_folder(self.folder) as scratch:
            drafts = Drafts(self.folder, scratch)
            yield drafts
            folders = {target.parent for target in drafts.targets.values()}
            with ThreadPoolExecutor(_FLUSHERS) as pool:
                list(pool.map(lambda part: sync(*part), divide(_FLUSHERS, [*drafts.targets])))
            for folder in folders:
                folder.mkdir(exist_ok=True)
            for draft, target in drafts.targets.items():
                draft.replace(target)
            sync(self.folder, *folders)
