"""Reads a photo, a label file or a folder, finding the formats by itself."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from punnet.core.boxes import match
from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.images import PHOTO_SUFFIXES, read_frame
from punnet.core.video import VIDEO_SUFFIXES
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Source, digest_of, suffix
from punnet.formats.incoming import Incoming, IncomingPhoto, KnownPhoto
from punnet.formats.registry import read_labels
from punnet.formats.unread import set_aside_mask_pictures, why_unread

PHOTOS_ONLY = "photos"


def read_source(
    path: Path, known: Callable[[], Iterable[KnownPhoto]] = tuple, *, model_labelled: bool = False
) -> Incoming:
    """Everything at `path`, sorted by name. Photos are not decoded: only headers are read.

    The format is "photos", a format's name, or several names joined by "+". `known` lists the
    project's photos, for labels that come without theirs. Predictions need `model_labelled`.
    """
    if not (path.is_file() or path.is_dir()):
        raise PunnetError(f"There is no file or folder at {path}. Check the path.")
    if path.is_file() and path.suffix.lower() in PHOTO_SUFFIXES:
        return _one_photo(path)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return Incoming(PHOTOS_ONLY, [], videos=[IncomingPhoto(path.absolute(), path.name)])
    source = _open(path, known, model_labelled)
    versions: dict[str, list[IncomingPhoto]] = defaultdict(list)
    formats = set()
    for format, photo in read_labels(source):
        versions[photo.name].append(photo)
        formats.add(format)
        if photo.fruit or photo.complete:
            source.labelled.add(photo.name)
    videos = []
    if source.chosen is None:
        videos = _take_videos(source)
        _add_the_rest(source, versions)
    if not (versions or videos) and (source.chosen or not source.problems):
        raise _nothing_in(path, source)
    rivals = _Rivals(source, versions)
    photos = [_fullest(source, versions.pop(name), rivals) for name in sorted(versions)]
    format = "+".join(sorted(formats)) or PHOTOS_ONLY
    used = {source.root / photo.label_file for photo in photos if photo.fruit is not None}
    problems, digests = source.all_problems(), (digest_of(used), rivals.digests())
    return Incoming(format, photos, problems, source.left_out, videos, *digests)


class _Rivals:
    """The label sets that contradict others in a source. Each will be an author."""

    def __init__(self, source: Source, versions: dict[str, list[IncomingPhoto]]) -> None:
        self._root = source.root
        self._photos = Counter(one.label_file for own in versions.values() for one in own)
        self._files: dict[str, set[Path]] = defaultdict(set)

    def name_of(self, rival: IncomingPhoto) -> str:
        """Its label file, or their folder where each photo has a file of its own."""
        name = rival.label_file
        if self._photos[name] == 1:
            name = posixpath.join(posixpath.dirname(name), f"*{suffix(name)}")
        self._files[name].add(self._root / rival.label_file)
        return name

    def digests(self) -> dict[str, str]:
        """Reversed, so that a file which contradicts itself is not its own rival's author."""
        return {name: digest_of(files)[::-1] for name, files in self._files.items()}


def _one_photo(path: Path) -> Incoming:
    try:
        read_frame(path)
    except BadPhoto as error:
        return Incoming(PHOTOS_ONLY, [], [Problem(path.name, str(error))])
    return Incoming(PHOTOS_ONLY, [IncomingPhoto(path.absolute(), path.name)])


def _open(path: Path, known: Callable[[], Iterable[KnownPhoto]], model_labelled: bool) -> Source:
    if path.is_dir():
        source = Source(path.resolve(), None, known, model_labelled)
        set_aside_mask_pictures(source)
        return source
    folder = path.parent.resolve()
    if folder.name.lower() in ("annotations", "labels"):  # The photos lie beside that folder.
        return Source(folder.parent, f"{folder.name}/{path.name}", known, model_labelled)
    return Source(folder, path.name, known, model_labelled)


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


def _fullest(source: Source, versions: list[IncomingPhoto], rivals: _Rivals) -> IncomingPhoto:
    """Of the label files that cover one photo, the one that says most about it gives its fruit.

    What the others make of those fruit comes along, so that no grade wins unseen.
    """
    best, *others = sorted(versions, key=_richness, reverse=True) if versions[1:] else versions
    for other in others:
        if not (best.fruit and other.fruit):
            continue
        fruit = list(best.fruit)
        pairs = match([one.xyxy for one in other.fruit], [one.xyxy for one in fruit])
        lost, differs = len(other.fruit) - len(pairs), len(pairs) < len(fruit)
        for theirs, at in pairs.items():
            rival, one = other.fruit[theirs], fruit[at]
            differs |= replace(rival, rivals=one.rivals) != one
            if (rival.class_name, rival.attributes) != (one.class_name, one.attributes):
                fruit[at] = replace(one, rivals=(*one.rivals, (rivals.name_of(other), rival)))
        if (lost or differs) and not other.second_opinion:
            cause = (
                f"{best.label_file} and {other.label_file} label it differently. The first gives"
                " the boxes; if the second is another person's work, import it by itself too"
            )
            source.report(best.name, cause, lost)
        best = replace(best, fruit=tuple(fruit), complete=best.complete and not lost)
    # A photo that some file trains on can't also be held out.
    splits = [photo.split for photo in (best, *others) if photo.split]
    split = "train" if "train" in splits else next(iter(splits), None)
    return replace(best, split=split, fruit=best.fruit if best.complete else best.fruit or None)


def _richness(photo: IncomingPhoto) -> tuple[bool, int, int, bool]:
    fruit = photo.fruit or ()
    details = sum(len(each.attributes) + (each.mask is not None) for each in fruit)
    return not photo.second_opinion, len(fruit), details, photo.complete


def _nothing_in(path: Path, source: Source) -> PunnetError:
    if source.chosen and source.chosen in source.unread:
        cause = why_unread(source, source.chosen) or "not a photo, a video or a label file"
        return PunnetError(f"{path}: {cause}. To import the photos near it, name their folder.")
    if source.problems:
        first = source.problems[0]
        return PunnetError(f"Nothing in {path} can be imported. {first.source}: {first.cause}.")
    return PunnetError(f"There are no photos in {path}. Name a folder that holds photos.")
