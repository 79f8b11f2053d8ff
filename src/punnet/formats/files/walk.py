"""Lists the files of a source."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from punnet.core.images import is_litter
from punnet.formats.files.photo_index import MAX_FOLDER_DEPTH

_PROJECT_FILES = {"punnet.toml", "punnet.db"}
_PROJECT_FOLDERS = {"photos", "models", "cache", "jobs", "scores", "reports", "backups"}
_A_PROJECT = (
    "a Punnet project or backup, whose own photos and labels are not read;"
    " export the project and import that, or restore the backup as a new project"
)


def walk(root: Path, report: Callable[[str, object], None]) -> Iterator[str]:
    """Each file's name relative to `root`. What can't be listed is reported with its cause.

    Links are followed, as people link a photo store into a dataset. Uploads and zips hold none.
    """
    followed: set[Path] = set()

    def files_in(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[str]:
        if len(above) > MAX_FOLDER_DEPTH:
            report(prefix, f"more than {MAX_FOLDER_DEPTH} folders deep; move it up")
            return
        try:
            entries = [entry for entry in os.scandir(folder) if not is_litter(entry.name)]
        except OSError as error:
            report(prefix or str(folder), error.strerror)
            return
        if {entry.name for entry in entries} >= _PROJECT_FILES:
            report(f"{prefix}punnet.db", _A_PROJECT)
            entries = [entry for entry in entries if entry.name not in _PROJECT_FOLDERS]
        above = (*above, folder)
        for entry in sorted(entries, key=lambda entry: entry.name):
            name = prefix + entry.name
            if (shown := name.encode(errors="replace").decode()) != name:
                report(shown, "its name is not UTF-8 text; rename it")
            elif entry.is_symlink() and not Path(entry.path).exists():
                report(name, "a link whose target is missing")
            elif entry.is_file():
                yield name
            elif entry.is_dir():
                path = Path(entry.path)
                target = path.resolve()
                if entry.is_symlink():
                    if path in followed or any(up.is_relative_to(target) for up in above):
                        report(name, "a link back to a folder that is read already")
                        continue
                    followed.add(path)
                yield from files_in(target, f"{name}/", above)

    return files_in(root, "", ())


def is_meant(name: str, pattern: str) -> bool:
    """Whether `pattern` is this file or a folder above it. A `*` stays within one folder."""
    parts, wanted = name.split("/"), pattern.replace("\\", "/").removeprefix("./").strip("/")
    pairs = list(zip(parts, wanted.split("/"), strict=False))
    fits = all(part == one or fnmatchcase(part, one.replace("[", "[[]")) for part, one in pairs)
    return fits and len(pairs) > wanted.count("/")
