"""Reads mask pictures: black and white, with a value for each fruit, or with one for each class."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from punnet.core.boxes import match
from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.masks import Bitmap
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.outgoing import UNGRADED_CLASS
from punnet.formats.pictures.legends import legends_above
from punnet.formats.pictures.mask_files import MaskFile, paired, spread
from punnet.formats.pictures.mask_pixels import (
    COLOUR,
    WHITE,
    MaskPicture,
    code_name,
    read_mask,
)
from punnet.formats.pictures.patches import is_notched, parted_at_necks, patches
from punnet.formats.shapes.drawing import Drawing, Shape, read_drawing

FORMAT = "masks"

_FRUIT, _CLASSES = "fruit", "classes"
_OPTIONS = {
    _FRUIT: "each value or colour is one fruit, even if it lies in several patches",
    _CLASSES: "each is a class, and each of its patches is one fruit",
}
_PARTED = "parted"
_OF_NECKS = "Some patches in the masks have a neck, as touching fruit do. How are they read?"
_NECK_OPTIONS = {_PARTED: "as several fruit, parted at the neck", "whole": "as one fruit each"}
_OF_NOTCHES = (
    "Some patches look like fruit that overlap too much to part. Are their photos complete?"
)
_NOTCH_OPTIONS = {
    "open": "No, leave them open, to be checked",
    "complete": "Yes, each is one fruit",
}
_BY_FRUIT = re.compile(r"(?i)(?<![a-z])inst(ances?)?(?![a-z])|SegmentationObject")
_BY_CLASS = re.compile(r"(?i)semantic|SegmentationClass|masks_machine")
_SURVEYED = 24
_MOST_CLASSES = 12
# The parts of one fruit fill more of the box around them than this, and scattered fruit don't.
_SCATTERED = 0.25


@dataclass(frozen=True, slots=True)
class _Kind:
    """How a set of masks is read. A code that `names` gives as "" is no fruit."""

    by_fruit: bool
    names: Mapping[int, str]

    def name_of(self, code: int, picture: MaskPicture) -> str:
        shown = picture.colours.get(code, code)
        named = self.names.get(code, self.names.get(shown))
        return (UNGRADED_CLASS if self.by_fruit else code_name(code)) if named is None else named


def added_to(
    labelled: list[tuple[str, IncomingPhoto]], source: Source, sets: Mapping[str, list[str]]
) -> list[tuple[str, IncomingPhoto]]:
    """What label files gave, by format, and the masks. Photos with boxes only gain outlines."""
    boxed = {photo.name for _, photo in labelled if photo.fruit}
    masked = {photo.name: photo for photo in _read(source, sets, boxed)}
    outlined = [
        (
            format,
            _outlined(source, one, masked[one.name]) if one.fruit and one.name in masked else one,
        )
        for format, one in labelled
    ]
    return outlined + [(FORMAT, one) for one in masked.values() if one.name not in boxed]


def _read(
    source: Source, sets: Mapping[str, list[str]], boxed: set[str]
) -> Iterator[IncomingPhoto]:
    by_photo: dict[str, list[tuple[MaskFile, _Kind]]] = defaultdict(list)
    for pattern, names in sets.items():
        if not (files := list(paired(source, names))):
            continue
        kind = _kind(source, pattern, files, all(one.photo in boxed for one in files))
        for file in files:
            source.take(file.name, f"{FORMAT} labels")
            by_photo[file.photo].append((file, kind))
    for photo, own in by_photo.items():
        first = own[0][0].name
        try:
            size, shapes, notched = _shapes(source, own)
        except BadLabel as error:
            source.report(first, error)
            continue
        complete = photo in boxed or _may_be_complete(source, first, notched)
        drawing = Drawing(first, photo, size, complete, source.split(first), "patch")
        yield from read_drawing(source, drawing, list(enumerate(shapes, 1)), lambda one, _: one)


def _may_be_complete(source: Source, mask: str, notched: int) -> bool:
    """One box around several fruit must not teach a detector."""
    if not notched or source.choose("joined", _OF_NOTCHES, _NOTCH_OPTIONS, "open") == "complete":
        return True
    source.tally(mask, "patches may each be several fruit, so their photos stay open", notched)
    return False


def _outlined(source: Source, photo: IncomingPhoto, masked: IncomingPhoto) -> IncomingPhoto:
    fruit, drawn = list(photo.fruit or ()), masked.fruit or ()
    pairs = match([one.xyxy for one in drawn], [one.xyxy for one in fruit])
    for patch, at in pairs.items():
        fruit[at] = replace(fruit[at], mask=fruit[at].mask or drawn[patch].mask)
    cause = "patches of mask fit none of the boxes that other labels give, and are left out"
    source.tally(masked.label_file, cause, len(drawn) - len(pairs))
    return replace(photo, fruit=tuple(fruit))


def _kind(source: Source, pattern: str, files: Sequence[MaskFile], only_outlines: bool) -> _Kind:
    """What the values of a set mean, by its name, its class list and a survey of its pictures."""
    survey = _Survey(source, files)
    by_fruit = _Kind(True, dict.fromkeys(survey.nothing, ""))
    if _BY_FRUIT.search(pattern) or (all(one.is_one_fruit for one in files) and survey.is_binary):
        return by_fruit
    legend = survey.legend(source, files[0].name)
    if survey.is_binary and not legend:
        return _Kind(False, {**by_fruit.names, **dict.fromkeys(survey.codes, UNGRADED_CLASS)})
    usual, guess = survey.verdict()
    # A bare list of classes may have been left there by other labels, and say nothing of these.
    is_for_masks = "" in legend.values() or any(code >= COLOUR for code in legend)
    if _BY_CLASS.search(pattern) or (legend and (is_for_masks or survey.is_binary)):
        usual = guess = _CLASSES
    elif legend and usual == _FRUIT:
        usual = None
    question = f"What does each value or colour stand for in the masks {pattern}?"
    answer = None if only_outlines else source.choose("masks", question, _OPTIONS, usual, pattern)
    return by_fruit if (answer or guess) == _FRUIT else _Kind(False, {**legend, **by_fruit.names})


class _Survey:
    """Some pictures of a set. Codes for `nothing` mark no fruit, and `codes` are the rest.

    For each picture and code it keeps the number of patches, and the share of their box they fill.
    """

    def __init__(self, source: Source, files: Sequence[MaskFile]) -> None:
        borders: Counter[int] = Counter()
        self._colours: dict[int, int] = {}
        self._pictures: list[dict[int, tuple[int, float]]] = []
        for file in spread(files, _SURVEYED):
            with suppress(BadLabel):  # It is named when its turn comes.
                picture = read_mask(source.path(file.name))
                borders.update(picture.border().tolist())
                self._colours |= picture.colours
                self._pictures.append(
                    {
                        code: (len(patches(one)[0]), float(one.array().mean()))
                        for code, one in _regions(picture, ())
                    }
                )
        # A close-up's fruit may fill the border, so black loses only if it is rare there.
        is_black = borders[0] >= 0.05 * borders.total()
        self.nothing = {0 if is_black else borders.most_common(1)[0][0]}
        if any(0 < code < 64 for code in self.codes) and WHITE - 1 not in self.codes:
            self.nothing.add(WHITE)  # Pascal VOC's mark for edges and for what is to be ignored
        self.forget(self.nothing)

    @property
    def codes(self) -> set[int]:
        return {code for own in self._pictures for code in own}

    @property
    def is_binary(self) -> bool:
        return len(self.codes) < 2

    def forget(self, codes: set[int]) -> None:
        self._pictures = [{one: own[one] for one in own.keys() - codes} for own in self._pictures]

    def legend(self, source: Source, mask: str) -> dict[int, str]:
        """The nearest list that names every code. Those that it calls no class are forgotten."""
        for file, names in legends_above(source, mask):
            own = {
                code: names.get(code, names.get(self._colours.get(code, code)))
                for code in self.codes
            }
            if any(own.values()) and None not in own.values():
                source.take(file, "class list")
                self.forget({code for code in own if not own[code]})
                return names
        return {}

    def verdict(self) -> tuple[str | None, str]:
        """What the codes stand for if that is plain, and the best guess."""
        regions = [one for own in self._pictures for one in own.values()]
        parted = [fill for count, fill in regions if count > 1]
        # A tool numbers or colours each photo's fruit from the same start, or else at random.
        used = sorted(map(set, self._pictures), key=len)
        is_counted = all(fewer <= more for fewer, more in pairwise(used))
        if sum(fill < _SCATTERED for fill in parted) >= 0.2 * len(regions):
            return _CLASSES, _CLASSES
        if len(self.codes) > _MOST_CLASSES or (is_counted and not parted):
            return _FRUIT, _FRUIT
        is_reused = len(regions) > len(self.codes)
        if not parted and not is_reused:
            return _FRUIT, _FRUIT
        return None, _FRUIT if 2 * len(parted) < len(regions) else _CLASSES


def _regions(picture: MaskPicture, skipped: Iterable[int]) -> Iterator[tuple[int, Bitmap]]:
    """All the pixels of each code."""
    from scipy.ndimage import find_objects

    present, unwanted = picture.present(), set(skipped)
    if len(present) > MAX_FRUIT_PER_PHOTO:
        raise BadLabel(f"it has {len(present):,} values, over the limit of {MAX_FRUIT_PER_PHOTO:,}")
    windows = find_objects(np.searchsorted(present, picture.codes) + 1)
    for code, (rows, columns) in zip(present, windows, strict=True):
        inside = None if code in unwanted else picture.codes[rows, columns] == code
        if inside is not None and (region := Bitmap.from_array(inside, columns.start, rows.start)):
            yield code, region


def _shapes(
    source: Source, files: Sequence[tuple[MaskFile, _Kind]]
) -> tuple[tuple[int, int], list[Shape], int]:
    """The size of a photo's masks, their fruit, and how many of those may be several.

    Where it has both kinds, those by fruit give the outlines and those by class give the classes.
    """
    fruit: list[tuple[Shape, Bitmap]] = []
    sizes, by_class, notched = set(), [], 0
    for file, kind in sorted(files, key=lambda pair: not pair[1].by_fruit):
        picture = read_mask(source.path(file.name))
        sizes.add((picture.codes.shape[1], picture.codes.shape[0]))
        if len(sizes) > 1:
            raise BadLabel(f"{file.name} is of another size than its photo's other masks")
        names = {code: kind.name_of(code, picture) for code in picture.present()}
        if fruit and not kind.by_fruit:
            for shape, region in fruit:
                x1, y1, x2, y2 = map(int, region.xyxy)
                under = Counter(picture.codes[y1:y2, x1:x2][region.array()].tolist())
                if name := names[under.most_common(1)[0][0]]:
                    shape.class_name = _class_of(file, name)
            continue
        for code, region in _regions(picture, (code for code in names if not names[code])):
            class_name = _class_of(file, names[code])
            if kind.by_fruit:
                fruit.append((Shape(class_name, mask=region), region))
            else:
                parts = list(_fruit_in(source, file, region))
                by_class += [Shape(class_name, mask=one) for one in parts]
                notched += 0 if source.names_no_fruit(class_name) else sum(map(is_notched, parts))
    return sizes.pop(), [shape for shape, _ in fruit] + by_class, notched


def _fruit_in(source: Source, file: MaskFile, region: Bitmap) -> Iterator[Bitmap]:
    found, specks = patches(region)
    source.tally(file.name, "specks of a few pixels in masks are left out", specks)
    for patch in found:
        parts = parted_at_necks(patch)
        if parts[1:] and source.choose("touching", _OF_NECKS, _NECK_OPTIONS, _PARTED) == _PARTED:
            source.tally(file.name, "patches of touching fruit were parted; check their boxes")
            yield from parts
        else:
            yield patch


def _class_of(file: MaskFile, name: str) -> str:
    return (file.class_name if name == UNGRADED_CLASS else "") or name
