"""Reads a photo, a label file or a folder, finding the formats by itself."""

import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES, read_frame
from punnet.core.video import VIDEO_SUFFIXES
from punnet.formats.files.copies import Copies
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Guidance, Source, digest_of, suffix
from punnet.formats.incoming import (
    REPEATED,
    ClassNotes,
    FileUse,
    Incoming,
    IncomingPhoto,
    KnownPhoto,
)
from punnet.formats.pictures.mask_files import set_aside_masks
from punnet.formats.registry import read_labels
from punnet.formats.site_list import SiteLists
from punnet.formats.unread import why_unread

PHOTOS_ONLY = "photos"
_LISTED_SINGLY = 4


def read_source(
    path: Path,
    known: Callable[[], Iterable[KnownPhoto]] = tuple,
    *,
    model_labelled: bool = False,
    guidance: Guidance | None = None,
) -> Incoming:
    """Everything at `path`, sorted by name. Photos are not decoded: only headers are read.

    The format is "photos", a format's name, or several names joined by "+". `known` lists the
    project's photos, for labels that come without theirs. Predictions need `model_labelled`.
    """
    if not (path.is_file() or path.is_dir()):
        raise PunnetError(f"There is no file or folder at {path}. Check the path.")
    is_single = path.is_file() and path.suffix.lower() in (*PHOTO_SUFFIXES, *VIDEO_SUFFIXES)
    if is_single and guidance and guidance.skip:
        raise PunnetError(f"{path.name} is a single file, so there is nothing in it to skip.")
    if is_single and path.suffix.lower() in PHOTO_SUFFIXES:
        return _one_photo(path)
    if is_single:
        return Incoming(PHOTOS_ONLY, [], videos=[IncomingPhoto(path.absolute(), path.name)])
    source = Source(*_root_and_file(path), known, model_labelled, guidance)
    sites = SiteLists(source)
    mask_sets = set_aside_masks(source)  # Before any label looks for its photo.
    versions: dict[str, list[IncomingPhoto]] = defaultdict(list)
    formats: dict[str, str] = {}
    found = set()
    labels = () if guidance and guidance.photos_only else read_labels(source, mask_sets)
    for format, photo in labels:
        versions[photo.name].append(photo)
        formats[photo.label_file] = format
        found.add(format)
        if photo.fruit or photo.complete:
            source.labelled.add(photo.name)
    videos = []
    if source.chosen is None:
        videos = _take_videos(source)
        _add_the_rest(source, versions)
    if not (versions or videos) and (source.chosen or not source.problems):
        raise _nothing_in(path, source)
    copies = Copies(source, versions)
    photos = list(map(sites.placed, _with_failed_files(source, copies.photos())))
    digest = _digest(source, photos)
    uses = {name: f"{formats[name]} labels" for name in copies.read if name}
    uses |= {one.name: "videos" for one in videos} | {one.name: "photos" for one in photos}
    return Incoming(
        "+".join(sorted(found)) or PHOTOS_ONLY,
        photos,
        source.all_problems(),
        source.left_out,
        videos,
        digest,
        copies.rival_digests() | {REPEATED: digest[::-1]},
        _file_uses(source, dict.fromkeys(formats) | uses),
        ClassNotes(source.listed_classes, source.unsure_classes, source.numbered_classes),
        source.vouched,
    )


def _one_photo(path: Path) -> Incoming:
    try:
        read_frame(path)
    except BadPhoto as error:
        return Incoming(PHOTOS_ONLY, [], [Problem(path.name, str(error))])
    return Incoming(PHOTOS_ONLY, [IncomingPhoto(path.absolute(), path.name)])


def _root_and_file(path: Path) -> tuple[Path, str | None]:
    if path.is_dir():
        return path.resolve(), None
    folder = path.parent.resolve()
    if folder.name.lower() in ("annotations", "labels"):  # The photos lie beside that folder.
        return folder.parent, f"{folder.name}/{path.name}"
    return folder, path.name


def _take_videos(source: Source) -> list[IncomingPhoto]:
    names = source.label_files(*VIDEO_SUFFIXES)
    source.unread.difference_update(names)
    stems = {loosely(posixpath.splitext(photo)[0]) for photo in source.photos if names}
    videos = []
    for name in names:
        if loosely(posixpath.splitext(name)[0]) in stems:
            source.tally(name, "clips of Live Photos are left out; the photos go in")
        elif source.labelled:
            source.report(name, "a video beside labelled photos; import it by itself to sample it")
        else:
            videos.append(source.incoming(name))
    return videos


def _add_the_rest(source: Source, versions: dict[str, list[IncomingPhoto]]) -> None:
    """Take in the photos that have no labels, and name the files that nothing read."""
    for name in source.photos:
        if name not in versions and source.frame(name):
            versions[name] = [source.incoming(name)]
    for name in sorted(source.unread):
        if cause := why_unread(source, name):
            source.report(name, cause)


def _digest(source: Source, photos: list[IncomingPhoto]) -> str:
    """Of the labels that are used. Where folders are the labels, of which photo is in which."""
    used = {photo.label_file for photo in photos if photo.fruit is not None} - {""}
    digest = digest_of([source.root / name for name in used])
    sorting = sorted(
        (posixpath.basename(photo.name), photo.fruit[0].class_name)
        for photo in photos
        if photo.fruit and not photo.label_file
    )
    return hashlib.sha256(f"{digest}{sorting}".encode()).hexdigest() if sorting else digest


def _with_failed_files(source: Source, photos: Iterable[IncomingPhoto]) -> Iterator[IncomingPhoto]:
    """A photo whose own label file could not be read is not one that has no label file."""
    failed = {
        _stem(name): name
        for name in source.files
        if (name in source.unread or source.has_problem(name))
        and suffix(name) in (".txt", ".xml", ".json", ".csv")
    }
    for photo in photos:
        name = not (photo.label_file or photo.fruit) and failed.get(_stem(photo.name))
        yield replace(photo, label_file=name) if name else photo


def _stem(name: str) -> str:
    return posixpath.basename(loosely(name)).partition(".")[0]


def _file_uses(source: Source, uses: Mapping[str, str | None]) -> list[FileUse]:
    """What became of every file, or of those that were read if the user named just one."""
    groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for name in source.files:
        is_taken = name not in source.unread and source.find(name) == name
        detail = "label details" if is_taken and not source.has_problem(name) else None
        if suffix(name) in PHOTO_SUFFIXES:
            detail = None
        read_as = uses.get(name, source.purposes.get(name, detail))
        if read_as or not source.chosen:
            pattern = posixpath.join(posixpath.dirname(name), f"*{posixpath.splitext(name)[1]}")
            groups[pattern, read_as].append(name)
    found = []
    for (pattern, read_as), names in groups.items():
        if len(names) > (1 if read_as == "photos" else _LISTED_SINGLY):
            found.append(FileUse(pattern, len(names), read_as))
        else:
            found += [FileUse(name, 1, read_as) for name in names]
    return found


def _nothing_in(path: Path, source: Source) -> PunnetError:
    if source.chosen and source.chosen in source.unread:
        cause = why_unread(source, source.chosen) or "not a photo, a video or a label file"
        return PunnetError(f"{path}: {cause}. To import the photos near it, name their folder.")
    if source.problems:
        first = source.problems[0]
        return PunnetError(f"Nothing in {path} can be imported. {first.source}: {first.cause}.")
    return PunnetError(f"There are no photos in {path}. Name a folder that holds photos.")
