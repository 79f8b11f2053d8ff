"""Where a project that is made from the set-up page goes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from punnet.core.errors import PunnetError
from punnet.platform.workspace.folder import DATABASE_FILE, SETTINGS_FILE

_USUAL_NAME = "my-farm"
_NAME = re.compile(r'[^\x00-\x1f<>:"/\\|?*.][^\x00-\x1f<>:"/\\|?*]{0,59}')


def holds_project(folder: Path) -> bool:
    """Also true of one that has lost a file, which must be mended and not set up afresh."""
    return any((folder.expanduser() / name).exists() for name in (SETTINGS_FILE, DATABASE_FILE))


@dataclass(frozen=True)
class NewFolder:
    """A project is to be made in `parent`, and `name` is suggested for it. Nothing is written."""

    parent: Path
    name: str

    @classmethod
    def at(cls, asked: Path) -> Self:
        """That folder if it is new or empty. One that holds other things gets a folder inside."""
        folder = asked.expanduser().resolve()
        if not folder.parent.is_dir():
            raise PunnetError(f"There is no folder {folder.parent}. Check the path.")
        if folder.is_file():
            raise PunnetError(f"{asked} is a file. Name a project's folder, or a new one.")
        return cls(folder, _USUAL_NAME) if _is_used(folder) else cls(folder.parent, folder.name)

    def neighbours(self) -> list[str]:
        """The projects that are there already. A mistyped path probably meant one of them."""
        return sorted(file.parent.name for file in self.parent.glob(f"*/{SETTINGS_FILE}"))

    def named(self, name: str) -> Path:
        if not _NAME.fullmatch(name := name.strip()):
            raise PunnetError(
                "The name becomes a folder's: give up to 60 characters, with no dot first and none"
                ' of < > : " / \\ | ? *.'
            )
        if _is_used(folder := self.parent / name):
            raise PunnetError(f"{folder} is there already. Choose another name.")
        return folder


def _is_used(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and any(path.iterdir()))
