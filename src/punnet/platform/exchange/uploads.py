"""Folders of files on their way in from the pages, or out to them."""

import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated
from zipfile import BadZipFile, ZipFile

from pydantic import Field, TypeAdapter

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file
from punnet.core.images import is_litter
from punnet.formats.files.archive import MAX_ENTRIES, MAX_UNPACKED_GB, unpack
from punnet.formats.files.photo_index import MAX_FOLDER_DEPTH
from punnet.formats.files.source import suffix
from punnet.platform.exchange.samples import Sample
from punnet.platform.workspace import Workspace, cache

Token = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]

KEPT_DAYS = 7
# An upload stops short of a full disk, on which nobody's labels could be saved.
_SPARE_BYTES = 2**29
_GONE = "The uploaded files are no longer here. Upload them again."
# Hidden, so that no reader takes it and no upload can be called so.
_SAMPLES_FILE = ".samples.json"
_SAMPLES = TypeAdapter(list[Sample])


@dataclass(slots=True)
class _Upload:
    owner: str
    files: int = 0
    size: int = 0
    arriving: int = 0


class Transfers:
    """Each transfer is a folder in the cache, known to the pages only by its token."""

    def __init__(self, space: Workspace) -> None:
        self.root = cache.TRANSFERS.folder(space)
        self.max_files, self.max_bytes = MAX_ENTRIES, MAX_UNPACKED_GB * 2**30
        self._open: dict[str, _Upload] = {}
        self._guard = threading.Lock()

    def new_folder(self) -> Path:
        """An empty folder, named by its token. Making one clears away those past their time."""
        for old in self.root.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - old.stat().st_mtime > KEPT_DAYS * 86_400:
                    self.discard(old.name)
        folder = self.root / secrets.token_hex(16)
        folder.mkdir(parents=True)
        return folder

    def begin(self, owner: str) -> Token:
        token = self.new_folder().name
        self._open[token] = _Upload(owner)
        return token

    @contextmanager
    def receiving(
        self, token: Token, owner: str, name: str, saved: float | None = None
    ) -> Iterator[Callable[[bytes], None]]:
        """A function that appends to the upload's file at the relative path `name`.

        The file keeps the time when it was `saved`, which may be all that dates a photo.
        """
        target = self.root.joinpath(token, *_parts(name))
        with self._guard:
            upload = self._own(token, owner)
            upload.files += 1
            upload.arriving += 1

        def write(chunk: bytes) -> None:
            with self._guard:
                upload.size += len(chunk)
            self._check_room(upload)
            file.write(chunk)

        try:
            self._check_room(upload)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                try:
                    yield write
                except BaseException:
                    file.close()
                    target.unlink(missing_ok=True)
                    raise
            if saved:
                os.utime(target, (saved, saved))
        except FileExistsError:
            raise PunnetError(f"Two files are called {name}. Drop their folders.") from None
        except OSError as error:
            raise PunnetError(f"{name} can't be stored: {error.strerror}.") from None
        finally:
            with self._guard:
                upload.arriving -= 1

    def finish(self, token: Token, owner: str) -> Path:
        """Take no more files, and return the upload's folder."""
        with self._guard:
            if self._own(token, owner).arriving:
                raise PunnetError("Files are still arriving. Wait for them.")
            del self._open[token]
        return self.root / token

    def claim(self, token: Token) -> Token:
        """Move a finished upload to a new token, which only the first of several callers gets."""
        claimed = self.root / secrets.token_hex(16)
        try:
            (self.root / token).rename(claimed)
        except FileNotFoundError:
            raise PunnetError(_GONE) from None
        return claimed.name

    def keep_samples(self, token: Token, samples: list[Sample]) -> None:
        """They go when the upload goes."""
        with staged_file(self.root / token / _SAMPLES_FILE, disposable=True) as draft:
            draft.write_bytes(_SAMPLES.dump_json(samples))

    def samples(self, token: Token) -> list[Sample]:
        with suppress(FileNotFoundError):
            return _SAMPLES.validate_json((self.root / token / _SAMPLES_FILE).read_bytes())
        return []

    def abandon(self, token: Token, owner: str) -> None:
        self._own(token, owner)
        self.discard(token)

    def discard(self, token: Token) -> None:
        self._open.pop(token, None)
        shutil.rmtree(self.root / token, ignore_errors=True)

    def unzip(self, token: Token) -> None:
        """Replace each zip at the top of an upload with a folder of what it holds."""
        folder = self.root / token
        if not folder.is_dir():
            raise PunnetError(_GONE)
        archives = [p for p in folder.iterdir() if suffix(p.name) == ".zip" and p.is_file()]
        unpacked = _Upload("")
        for archive in archives:  # Each may be within the limits while together they are not.
            with suppress(BadZipFile, ValueError, NotImplementedError), ZipFile(archive) as listed:
                unpacked.files += len(listed.infolist())
                unpacked.size += sum(entry.file_size for entry in listed.infolist())
            self._check_room(unpacked, to_come=unpacked.size)
        for archive in archives:
            target = archive.with_suffix("")
            while target.exists():
                target = target.with_name(f"{target.name}+")
            unpack(archive, target)
            archive.unlink()

    def _own(self, token: Token, owner: str) -> _Upload:
        upload = self._open.get(token)
        if upload is None or upload.owner != owner:
            raise PunnetError("That upload is not open. Upload the files again.")
        return upload

    def _check_room(self, upload: _Upload, to_come: int = 0) -> None:
        if upload.files > self.max_files or upload.size > self.max_bytes:
            raise PunnetError(
                f"One upload can hold {self.max_files:,} files and {self.max_bytes / 2**30:g} GB."
                " Send it in parts."
            )
        if shutil.disk_usage(self.root).free < _SPARE_BYTES + to_come:
            raise PunnetError("The server's disk is nearly full. Make room on it.")


def _parts(name: str) -> tuple[str, ...]:
    path = PureWindowsPath(name)  # Takes both kinds of slash, and knows drives.
    # Litter starts with a dot, so refusing it also refuses "..".
    odd = any(is_litter(part) or PureWindowsPath(part).drive for part in path.parts)
    if odd or path.anchor or "\0" in name or not 0 < len(path.parts) < MAX_FOLDER_DEPTH:
        raise PunnetError(f"A file can't be uploaded as '{name}'. Rename it.")
    return path.parts
