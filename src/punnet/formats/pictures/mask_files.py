"""Finds the mask pictures among a source's photos, and the photo that each belongs to."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from more_itertools import map_reduce

from punnet.core.errors import BadPhoto
from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.schema import plain
from punnet.formats.bad_labels import BadLabel
from punnet.formats.class_words import NOT_FRUIT
from punnet.formats.files.source import Source, suffix
from punnet.formats.files.splits import across_splits
from punnet.formats.pictures.copies import is_same_picture
from punnet.formats.pictures.mask_pixels import WHITE, read_mask

_SURE = re.compile(r"masks?|segmentation(s|class\w*|object\w*)?|viz")
_LIKELY = re.compile(
    rf"{_SURE.pattern}|seg|segs|segm|segmaps?|labels?|labelids|lbl|l|gt|gtfine|(ground)?truth|ground"
    r"|ann|anns|annot|annotations?|instances?|inst|semantics?|binary|trimaps?|targets?"
)
_OF_PHOTOS = re.compile(r"images?|imgs?|rgb|photos?|orig|original|raw|colou?r|leftimg8bit")
_OF_DEPTH = frozenset({"depth", "depths", "depthmap", "disparity"})
_LOSSLESS = frozenset({".png", ".bmp", ".tif", ".tiff", ".webp"})
_SAMPLED = 5

_Key = tuple[str, ...]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class MaskFile:
    """`class_name` is what its name or folder adds to its photo's.

    One of a photo's several numbered pictures `is_one_fruit`.
    """

    name: str
    photo: str
    class_name: str = ""
    is_one_fruit: bool = False


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """About `count` of them, from first to last."""
    return items[:: max(1, len(items) // count)]


def set_aside_masks(source: Source) -> dict[str, list[str]]:
    """Take the mask pictures out of the photos. Those of one kind are listed under one pattern.

    A name only raises the suspicion, since photos lie in folders called `labels` too. A few of
    the pictures are then looked at.
    """
    keys = {name: _key(name) for name in source.photos}
    for name in _set_aside_depth_maps(source, keys):
        del keys[name]
    namesakes = map_reduce(keys, keys.__getitem__)
    groups = defaultdict(list)
    for name, key in keys.items():
        if key[1:] and key[-1].isalpha() and len(namesakes[key]) == 1 and key[:-1] in namesakes:
            keys[name] = key = key[:-1]  # A mask's name may end in any word, as `a_bw.png` does.
        is_hinted = _is_hinted(source, name)
        if is_hinted or (suffix(name) in _LOSSLESS and namesakes[key] != [name]):
            groups[_pattern(name), is_hinted].append(name)
    found, drawn_on = {}, {}
    for (pattern, is_hinted), names in groups.items():
        own = set(names)
        pairs = [
            (name, other)
            for name in spread(names, _SAMPLED)
            for other in namesakes[keys[name]]
            if other not in own and not _is_called_mask(other)
        ][:_SAMPLED]
        kinds: Counter[str] = Counter()
        for name in spread(names, _SAMPLED):
            if is_hinted or not kinds["photo"]:
                kinds[_kind(source, name)] += 1
        is_sure = bool(pairs) and _is_called_mask(names[0])
        if kinds["photo"] > kinds["mask"] or (kinds["photo"] and not is_hinted):
            if is_sure:
                drawn_on[pattern] = names
        elif is_sure or (kinds["mask"] and (is_hinted or _are_plainly_masks(source, pairs))):
            found[pattern] = names
    source.set_aside([name for names in (*found.values(), *drawn_on.values()) for name in names])
    for pattern, names in drawn_on.items() if not source.chosen else ():
        cause = "pictures are named as masks but shaded as photos are, so they are not read"
        source.report(pattern, f"{len(names):,} {cause}")
    return found


def _set_aside_depth_maps(source: Source, keys: dict[str, _Key]) -> list[str]:
    """A depth camera saves one under each photo's name, and it would pass for a second photo."""
    called = {
        name
        for name in keys
        if suffix(name) in _LOSSLESS
        and _OF_DEPTH.intersection([*plain(_folder_of(name)).split(), *_stem_words(name)])
    }
    if not called:
        return []
    photos = {key for name, key in keys.items() if name not in called and not _is_called_mask(name)}
    found = [
        name
        for name in called
        if tuple(one for one in keys[name] if one not in _OF_DEPTH) in photos
    ]
    source.set_aside(found)
    for name in found if not source.chosen else ():
        source.tally(name, "depth maps are no photos, and are left out")
    return found


def paired(source: Source, names: Sequence[str]) -> Iterator[MaskFile]:
    """Each mask with its photo. Those that have none are named."""
    photos = defaultdict(list)
    for photo in source.photo_names():
        photos[_key(photo)].append(photo)
    # Where some masks have their photo's very name, a longer name means another photo.
    is_exact = any(_key(name) in photos for name in names) and not _has_own_folder(names, photos)
    for name in names:
        key, folders = _key(name), [_key(part) for part in name.split("/")[-3:-1]]
        ways = [(key, ())] if is_exact else [(folder, key) for folder in folders[::-1]]
        ways += [(key[:end], key[end:]) for end in range(len(key) - 1, 0, -1) if not is_exact]
        own, rest = next(((own, rest) for own, rest in ways if own and own in photos), ((), ()))
        try:
            if not own:
                raise BadLabel("no photo has their name")
            photo = source.locate(_nearest(name, photos[own]), "", None)
        except BadLabel as error:
            source.tally(name, f"mask pictures are not read, as {error}")
            continue
        words = " ".join(word for word in rest if not word.isdigit())
        folder = posixpath.basename(posixpath.dirname(name))
        is_class = not rest and _is_class_folder(source, name)
        is_numbered = any(map(str.isdigit, rest)) or own in folders
        class_name = folder if is_class else words or _class_in_folders(source, name, photo)
        yield MaskFile(name, photo, class_name, is_numbered and bool(rest))


def _class_in_folders(source: Source, mask: str, photo: str) -> str:
    """As in `leaf_masks/a.png` or `ripe/masks/a.png`, unless the photo's folders say it too."""
    for folder in reversed(mask.split("/")[:-1]):
        words = " ".join(_key(folder))
        is_class = NOT_FRUIT.search(words) or source.names_level(words)
        if is_class and f" {words} " not in f" {plain(photo)} ":
            return words
    return ""


def _has_own_folder(names: Sequence[str], photos: dict[_Key, list[str]]) -> bool:
    folders = [_key(posixpath.dirname(name)) for name in names]
    return all(one in photos for one in folders) and folders != list(map(_key, names))


def _is_class_folder(source: Source, name: str) -> bool:
    """As in `masks/ripe/a.png`, unless the photos are in such folders too."""
    folder = posixpath.basename(posixpath.dirname(name))
    is_inner = any(map(_LIKELY.fullmatch, plain(" ".join(name.split("/")[:-2])).split()))
    if not is_inner or across_splits(folder) == "*" or not _key(folder):
        return False
    is_mirrored = any(folder in one.split("/") for one in source.photo_folders)
    return source.names_level(folder) or not is_mirrored


def _nearest(mask: str, photos: list[str]) -> str:
    """Of namesakes, the one that has most folders in common with the mask."""
    folders = set(mask.split("/")[:-1])
    ranked = sorted((len(folders ^ set(one.split("/")[:-1])), one) for one in set(photos))
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise BadLabel("several photos have their name")
    return ranked[0][1]


def _stem_words(name: str) -> list[str]:
    stem = posixpath.basename(name)
    while suffix(stem) in PHOTO_SUFFIXES:
        stem = posixpath.splitext(stem)[0]
    words = plain(re.sub(r"(?i)\.(jpe?g|png)(?=[-_.])|(?<=\d)(?=mask)|(?<=mask)(?=\d)", " ", stem))
    return words.split()


def _key(name: str) -> _Key:
    """What a photo's name and its mask's have in common: `img_7.jpg` goes with `7_mask.png`.

    Files with no name of their own, such as `7/img.png` and `7/label.png`, go by their folder's.
    """
    words = _stem_words(name)
    own = tuple(one for one in words if not (_LIKELY.fullmatch(one) or _OF_PHOTOS.fullmatch(one)))
    return own or (_key(posixpath.dirname(name)) if "/" in name else ())


def _is_hinted(source: Source, name: str) -> bool:
    """By its own name or its last two folders, or by a source that is just a folder of masks."""
    folders = [plain(part) for part in name.split("/")[-3:-1]]
    if not folders and not _key(source.root.name):
        folders = [plain(source.root.name)]
    elif folders and _OF_PHOTOS.fullmatch(folders[-1]) and not _SURE.fullmatch(folders[0]):
        folders = []
    return any(map(_LIKELY.fullmatch, (*" ".join(folders).split(), *_stem_words(name))))


def _folder_of(name: str) -> str:
    """The name of its folder, or of the one above if that is a split's."""
    return posixpath.basename(across_splits(posixpath.dirname(name)).removesuffix("/*"))


def _is_called_mask(name: str) -> bool:
    return any(map(_SURE.fullmatch, (*plain(_folder_of(name)).split(), *_stem_words(name))))


def _pattern(name: str) -> str:
    """The same for masks of one kind, though each photo or split has a folder of its own."""
    folders = across_splits(posixpath.dirname(name)).split("/")
    if any(map(_LIKELY.fullmatch, plain(" ".join(folders)).split())):
        folders = [
            "*" if re.search(r"\d", one) and _key(one) == tuple(_stem_words(one)) else one
            for one in folders
        ]
    marks = "".join(f"{word}*" for word in _stem_words(name) if _LIKELY.fullmatch(word))
    return posixpath.join(*folders, f"*{marks.removesuffix('*')}{suffix(name)}")


def _kind(source: Source, name: str) -> str:
    try:
        return "mask" if len(read_mask(source.path(name)).present()) > 1 else "blank"
    except BadLabel:
        return "photo"


def _are_plainly_masks(source: Source, pairs: Sequence[tuple[str, str]]) -> bool:
    """For flat pictures with no telling name. A drawing saved as PNG and as JPEG is no mask."""
    try:
        return bool(pairs) and all(
            np.median(read_mask(source.path(mask)).border()) in (0, WHITE)
            and _kind(source, photo) == "photo"
            and not is_same_picture(source.path(mask), source.path(photo))
            for mask, photo in pairs
        )
    except (BadLabel, BadPhoto):
        return False
