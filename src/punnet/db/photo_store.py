"""Photo files, kept unchanged under their content hash."""

import os
import tempfile
from pathlib import Path


class PhotoStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: str) -> Path:
        return self.folder / file

    def put(self, data: bytes, content_hash: str, suffix: str) -> str:
        """Store a photo, on disk and whole before it is visible, and return its `file`."""
        file = f"{content_hash[:2]}/{content_hash}{suffix.lower()}"
        target = self.path(file)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=".") as scratch:
                draft = Path(scratch, "photo")
                with draft.open("wb") as out:
                    out.write(data)
                    out.flush()
                    os.fsync(out.fileno())
                draft.replace(target)
        return file
