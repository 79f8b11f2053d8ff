"""Unpacks a zip without trusting it."""

import os
import shutil
import stat
import time
import zlib
from pathlib import Path, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from punnet.core.errors import PunnetError
from punnet.core.files import staged_folder
from punnet.core.images import is_litter
from punnet.formats.files.photo_index import MAX_FOLDER_DEPTH

MAX_ENTRIES = 500_000
MAX_UNPACKED_GB = 20
_MAX_NAME_BYTES = 255
_NO_DATE = 1980  # the year that a zip gives a file of unknown age
_REMEDY = "Unpack it yourself and import the folder."


def unpack(zip_path: Path, folder: Path) -> None:
    """Fill the new or empty `folder` with all of the archive but hidden files, or with nothing."""
    try:
        with ZipFile(zip_path, metadata_encoding="utf-8") as archive:
            _extract(archive, folder)
    except UnicodeDecodeError:
        cause = "holds names that are not UTF-8, as Windows zips those with accents"
        raise PunnetError(f"{zip_path.name} {cause}. {_REMEDY}") from None
    except _Refused as cause:
        raise PunnetError(f"{zip_path.name} {cause}. {_REMEDY}") from None
    except (BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, ValueError) as error:
        raise PunnetError(f"{zip_path.name} can't be unpacked: {error}. Zip it again.") from None


class _Refused(Exception):
    pass


def _extract(archive: ZipFile, folder: Path) -> None:
    entries = archive.infolist()
    if len(entries) > MAX_ENTRIES:
        raise _Refused(f"has {len(entries):,} entries, over the limit of {MAX_ENTRIES:,}")
    # `zipfile` never yields more than the size an entry declares.
    size = sum(entry.file_size for entry in entries)
    if size > MAX_UNPACKED_GB * 2**30:
        raise _Refused(f"unpacks to more than the limit of {MAX_UNPACKED_GB} GB")
    files = [(entry, parts) for entry in entries if (parts := _destination(entry))]
    with staged_folder(folder) as staged:
        if size > shutil.disk_usage(staged).free:
            raise _Refused(f"unpacks to {size / 2**30:.1f} GB, more than this disk has free")
        for entry, parts in files:
            target = staged.joinpath(*parts)
            if target.exists():
                raise _Refused(f"holds '{entry.filename}' twice")
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, target.open("wb") as file:
                shutil.copyfileobj(packed, file)
            if entry.date_time[0] > _NO_DATE:  # It may be all that dates a photo.
                saved = time.mktime((*entry.date_time, 0, 0, -1))
                os.utime(target, (saved, saved))


def _destination(entry: ZipInfo) -> tuple[str, ...]:
    """The parts of an entry's path; none for a folder or litter."""
    path = PureWindowsPath(entry.filename)  # Takes both kinds of slash, and knows drives.
    if path.anchor or ".." in path.parts or any(PureWindowsPath(part).drive for part in path.parts):
        raise _Refused(f"holds '{entry.filename}', which leads outside it")
    if entry.filename.endswith(("/", "\\")) or any(map(is_litter, path.parts)):
        return ()
    if len(path.parts) > MAX_FOLDER_DEPTH:
        raise _Refused(f"is more than {MAX_FOLDER_DEPTH} folders deep")
    if (longest := max(len(part.encode()) for part in path.parts or [""])) > _MAX_NAME_BYTES:
        raise PunnetError(
            f"The zip holds '{entry.filename[:40]}…', whose name takes {longest} bytes. Disks allow"
            f" {_MAX_NAME_BYTES}, so shorten it and zip it again."
        )
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise _Refused(f"holds a link, '{entry.filename}'")
    if entry.flag_bits & 1:
        raise _Refused("needs a password")
    # Python inflates the other methods without a bound on memory.
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise _Refused("is compressed by a method other than Deflate")
    return path.parts
