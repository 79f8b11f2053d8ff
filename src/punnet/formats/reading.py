"""Reads a photo, a label file or a folder, finding the formats by itself."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from punnet.core.boxes import match
from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES, read_frame
from punnet.formats.incoming import Incoming, IncomingPhoto
from punnet.formats.registry import REGISTRY
from punnet.formats.source import Source
from punnet.formats.unread import set_aside_mask_pictures, why_unread

PHOTOS_ONLY = "photos"


def read_source(path: Path) -> Incoming:
    """Everything at `path`, sorted by name. Photos are not decoded: only headers are read.

    The format is "photos", a format's name, or several names joined by "+".
    """
    if not (path.is_file() or path.is_dir()):
        raise PunnetError(f"There is no file or folder at {path}. Check the path.")
    if path.is_file() and path.suffix.lower() in PHOTO_SUFFIXES:
        return _one_photo(path)
    source = _open(path)
    versions: dict[str, list[IncomingPhoto]] = defaultdict(list)
    formats = set()
    for name, format in REGISTRY.items():
        for photo in format.read(source):
            versions[photo.name].append(photo)
            formats.add(name)
    if source.chosen is None:
        _add_the_rest(source, versions)
    if not versions and (source.chosen or not source.problems):
        raise _nothing_in(path, source)
    photos = [_settle(source, versions[name]) for name in sorted(versions)]
    return Incoming("+".join(sorted(formats)) or PHOTOS_ONLY, photos, source.problems)


def _one_photo(path: Path) -> Incoming:
    try:
        read_frame(path)
    except BadPhoto as error:
        return Incoming(PHOTOS_ONLY, [], [Problem(path.name, str(error))])
    return Incoming(PHOTOS_ONLY, [IncomingPhoto(path.absolute(), path.name)])


def _open(path: Path) -> Source:
    if path.is_dir():
        source = Source(path.resolve())
        set_aside_mask_pictures(source)
        return source
    folder = path.parent.resolve()
    if folder.name.lower() == "annotations":  # COCO keeps its photos beside that folder.
        return Source(folder.parent, f"{folder.name}/{path.name}")
    return Source(folder, path.name)


def _add_the_rest(source: Source, versions: dict[str, list[IncomingPhoto]]) -> None:
    """Take in the photos that have no labels, and name the files that nothing read."""
    for name in source.photos:
        if name not in versions and source.frame(name):
            versions[name] = [IncomingPhoto(source.root / name, name, split=source.split(name))]
    for name in sorted(source.unread):
        if cause := why_unread(source, name):
            source.report(name, cause)


def _settle(source: Source, versions: list[IncomingPhoto]) -> IncomingPhoto:
    """Of the label files that cover one photo, the one that says most about it wins."""
    best, *others = sorted(versions, key=_richness, reverse=True)
    for other in others:
        if best.fruit and other.fruit and other.fruit != best.fruit:
            source.report(
                best.name, "labelled differently in two files; the fuller labels are kept"
            )
            theirs, ours = ([fruit.xyxy for fruit in each] for each in (other.fruit, best.fruit))
            if len(match(theirs, ours)) < len(theirs):
                best = replace(best, complete=False)
    # A photo that some file trains on can't also be held out.
    splits = [photo.split for photo in (best, *others) if photo.split]
    split = "train" if "train" in splits else next(iter(splits), None)
    return replace(best, split=split, fruit=best.fruit if best.complete else best.fruit or None)


def _richness(photo: IncomingPhoto) -> tuple[int, int, bool]:
    fruit = photo.fruit or ()
    details = sum(len(each.attributes) + (each.mask is not None) for each in fruit)
    return len(fruit), details, photo.complete


def _nothing_in(path: Path, source: Source) -> PunnetError:
    if source.chosen and source.chosen in source.unread:
        cause = why_unread(source, source.chosen) or "not a photo, a COCO file or a data.yaml"
        return PunnetError(f"{path}: {cause}. To import the photos near it, name their folder.")
    if source.problems:
        first = source.problems[0]
        return PunnetError(f"Nothing in {path} can be imported. {first.source}: {first.cause}.")
    return PunnetError(f"There are no photos in {path}. Name a folder that holds photos.")
