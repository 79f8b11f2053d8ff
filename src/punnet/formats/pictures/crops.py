"""Reads pictures of single fruit, whose grades are their folders' names or lie in a table."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from punnet.core.labelled import Split, whole_picture
from punnet.core.schema import plain
from punnet.formats.attributes import take_score
from punnet.formats.bad_labels import BadLabel
from punnet.formats.class_words import is_no_fruit, without_rank, words_of
from punnet.formats.files.source import Source, ancestors
from punnet.formats.files.splits import across_splits, split_of_file, split_of_folder
from punnet.formats.incoming import IncomingFruit, IncomingPhoto
from punnet.formats.outgoing import UNGRADED_CLASS
from punnet.formats.pictures.crops_export import UNGRADED
from punnet.formats.sheets.class_column import values_by_column, with_classes
from punnet.formats.sheets.headings import key_of
from punnet.formats.sheets.rows import Table, TableRow, is_photo_name
from punnet.formats.stamps import read_stamp

FORMAT = "crops"

_PHOTOS = "photos"
_OPTIONS = {
    FORMAT: "each shows one fruit; they will train graders, and never a detector",
    _PHOTOS: "whole photos, which come in without labels",
}
# Classifiers take 224 to 299 pixels, and no camera gives a photo so small.
_MAX_CROP_SIDE = 320
_SAMPLED = 50
_MERE_FOLDER = re.compile(r"images?|imgs?|photos?|pictures?|crops?|unassigned|leaked")
_TICKS = {"0": False, "1": True, "false": False, "true": True}


def read_folders(source: Source, labelled: Sequence[IncomingPhoto]) -> Iterator[IncomingPhoto]:
    """The crops among the pictures that are not `labelled` already."""
    if source.chosen:
        return
    folders = Counter(map(posixpath.dirname, source.photos))
    classes = _graded_folders(source, folders)
    covered = {photo.name for photo in labelled}
    of_crops = {posixpath.dirname(photo.name) for photo in labelled if photo.crop}
    photos = []
    for name in source.photos:
        if (folder := posixpath.dirname(name)) in of_crops and name not in covered:
            yield from _crop(source, name, classes.get(folder, UNGRADED_CLASS), {})
        elif folder in classes and folder not in of_crops:
            photos.append(name)
    if photos and covered.isdisjoint(photos):
        question = "The folders are named for grades. What do the pictures in them show?"
        usual = FORMAT if _look_like_crops(source, photos) else None
    elif not labelled and _look_like_crops(source, source.photos):
        question = "The pictures are as small as crops of single fruit. What do they show?"
        photos, classes = source.photos, _innermost_names(folders)
        words = set(plain(" ".join((source.root.name, *folders))).split())
        usual = FORMAT if words & {"crops", "cropped"} else _PHOTOS
    else:
        drawn = {one.class_name for photo in labelled for one in photo.fruit or ()}
        if photos and not any(map(source.names_level, drawn)):
            cause = "folders named for grades give none to photos that have other labels"
            source.tally(f"{posixpath.dirname(photos[0])}/", cause, len(photos))
        return
    if source.choose("pictures", question, _OPTIONS, usual) != _PHOTOS:
        for name in photos:
            yield from _crop(source, name, classes[posixpath.dirname(name)], {})
    elif len(names := set(classes.values())) > 1 and min(folders.values()) > 1:
        cause = "these may be the classes of single fruit; to keep them, say that they are crops"
        source.report(", ".join(f"{name}/" for name in sorted(names)[:5]), cause)


def is_crop_table(source: Source, table: Table) -> bool:
    """Whether it has a row for each picture, and no boxes on those pictures."""
    if not table.rows or table.of_one_photo:
        return False
    first = table.rows[0]
    if table.figure is None:
        return all(row.fruit_id is None for row in table.rows)
    # Punnet's own list of crops also says where each was cut from.
    files = set(map(posixpath.basename, source.photos)) if first.layout("crop") else set()
    return first.layout("crop") in files and posixpath.basename(first.photo) not in files


def read_table(source: Source, table: Table) -> Iterator[IncomingPhoto]:
    if table.predicted and not source.model_labelled:
        raise BadLabel("it holds a model's predictions; to keep them, import it as model-labelled")
    rows = with_classes(source, _with_ticked_classes(source, table.rows))
    graded = (row.class_name or any(map(source.names_attribute, row.answers)) for row in rows)
    if table.figure is None and not any(graded):
        raise BadLabel("it has no boxes, and no column of classes or grades")
    found = _pictures(source, table, rows)
    if source.labelled.intersection(found):
        raise BadLabel("it grades whole photos, which other labels here cover fruit by fruit")
    if sum(map(len, found.values())) > 1.5 * len(found):
        raise BadLabel("it has several rows for a photo, but no columns that are read as boxes")
    is_plain = table.figure is not None or _look_like_crops(source, list(found))
    question = f"{table.name} has a row for each picture, and no boxes. What do the pictures show?"
    usual = FORMAT if is_plain else None
    if found and source.choose("pictures", question, _OPTIONS, usual, table.name) == _PHOTOS:
        raise BadLabel("what it says of whole photos is left out")
    for problem in table.problems:
        source.report(problem.source, problem.cause, left_out=1)
    classes = _graded_folders(source, set(map(posixpath.dirname, found)))
    for name, (row, *others) in found.items():
        if any((one.class_name, one.answers) != (row.class_name, row.answers) for one in others):
            source.report(row.place, f"another row grades {name} otherwise; neither is taken")
            row = replace(row, class_name=UNGRADED_CLASS, answers={})
        attributes = {key: text for key, text in row.attributes.items() if key_of(key) != "crop"}
        take_score(attributes, table.predicted)
        by_folder = None if table.figure else classes.get(posixpath.dirname(name))
        split = split_of_folder(
            row.layout("split"), source.split(name) or split_of_file(table.name)
        )
        class_name = row.class_name or by_folder or UNGRADED_CLASS
        for photo in _crop(source, name, class_name, attributes, row.stamp, split):
            yield replace(photo, label_file=table.name)


def _crop(
    source: Source,
    name: str,
    class_name: str,
    attributes: dict[str, str],
    stamp: str = "",
    split: Split | None = None,
) -> Iterator[IncomingPhoto]:
    if frame := source.frame(name):
        box = whole_picture(frame.width, frame.height)
        fruit = IncomingFruit(box, class_name, source.shared(attributes), stamp=stamp)
        yield replace(source.incoming(name, (fruit,), split=split), crop=True)


def _look_like_crops(source: Source, photos: Sequence[str]) -> bool:
    """Small, and either square or each of its own size. Shrunken photos keep one oblong shape."""
    frames = [one for name in photos[:: len(photos) // _SAMPLED + 1] if (one := source.frame(name))]
    small = [one for one in frames if max(one.width, one.height) <= _MAX_CROP_SIDE]
    shapes = {round(max(one.width, one.height) / min(one.width, one.height), 2) for one in small}
    return 2 * len(small) > len(frames) and (min(shapes) < 1.25 or len(shapes) > 2)


def _graded_folders(source: Source, folders: Collection[str]) -> dict[str, str]:
    """The class of each folder that is named for a level, lies in one, or lies beside one."""
    level_of = cache(partial(_level_name, source))
    graded = {up for folder in folders for up in _way_up(folder) if level_of(up)}
    homes = {across_splits(posixpath.dirname(up)) for up in graded if up}

    def is_sibling(folder: str) -> bool:
        home, own = posixpath.split(folder)
        return bool(own) and across_splits(home) in homes and not _is_mere_folder(own)

    classes = {}
    for folder in folders:
        if names := [name for up in _way_up(folder) if (name := level_of(up))]:
            things = filter(is_no_fruit, folder.split("/"))  # `leaf/green` holds no green fruit.
            classes[folder] = " ".join(dict.fromkeys([*things, names[0]]))
        elif UNGRADED in folder.split("/") and graded:
            classes[folder] = UNGRADED_CLASS
        elif sibling := next(filter(is_sibling, _way_up(folder)), None):
            classes[folder] = posixpath.basename(sibling)
    return classes


def _level_name(source: Source, folder: str) -> str | None:
    """`2_ripe` is ripe, and `occlusion/train/1` is occlusion 1."""
    *outer, own = posixpath.join(source.root.name, folder).rstrip("/").split("/")
    asked = [f"{one} {without_rank(own)}" for one in outer if source.names_attribute(one)]
    named = next(filter(source.names_level, (*asked, own)), None)
    words = words_of(own).split()  # `unripe ackee` is a class, though we don't know that crop.
    return named or (own if len(words) == 2 and "unripe" in words and "ripe" not in words else None)


def _innermost_names(folders: Collection[str]) -> dict[str, str]:
    names = {}
    for folder in folders:
        own = [part for part in folder.split("/") if part and not _is_mere_folder(part)]
        names[folder] = own[-1] if own else UNGRADED_CLASS
    return names


def _is_mere_folder(name: str) -> bool:
    return bool(split_of_folder(name) or _MERE_FOLDER.fullmatch(plain(name)))


def _way_up(folder: str) -> Iterator[str]:
    return ancestors(posixpath.join(folder, "picture"))


def _with_ticked_classes(source: Source, rows: list[TableRow]) -> list[TableRow]:
    """The class may be the heading of the column that is ticked."""
    if any(row.class_name for row in rows):
        return rows
    values = values_by_column(rows)
    ticks = [column for column in values if {*map(str.lower, values[column])} <= _TICKS.keys()]
    only_ticks = len(ticks) == len(values) and not any(map(source.names_attribute, ticks))
    if len(ticks) > 1 and (only_ticks or any(map(source.names_level, ticks))):
        return [_with_ticked_class(row, ticks) for row in rows]
    return rows


def _with_ticked_class(row: TableRow, ticks: list[str]) -> TableRow:
    ticked = [column for column in ticks if _TICKS[row.answers.get(column, "0").lower()]]
    answers = {column: text for column, text in row.answers.items() if column not in ticks}
    return replace(row, class_name=" + ".join(ticked), answers=answers)


def _pictures(source: Source, table: Table, rows: list[TableRow]) -> dict[str, list[TableRow]]:
    find = _exported(source, table) if table.figure else partial(_named, source, table)
    found = defaultdict(list)
    for row in rows:
        try:
            name, meant = find(row)
            found[name].append(meant)
        except BadLabel as error:
            source.report(row.place, error, left_out=1)
    return found


def _named(source: Source, table: Table, row: TableRow) -> tuple[str, TableRow]:
    """Where each class has a folder, and each numbers its pictures anew, the class says which."""
    split = split_of_folder(row.layout("split"), split_of_file(table.name))
    reference, home = row.photo, posixpath.dirname(table.name)
    if source.find(posixpath.join(home, row.class_name, reference)):
        reference = posixpath.join(row.class_name, reference)
    return source.locate(reference, table.name, split, is_stem=not is_photo_name(reference)), row


def _exported(source: Source, table: Table) -> Callable[[TableRow], tuple[str, TableRow]]:
    """An export has a copy of a crop for each of its grades, and one of them is enough.

    A copy that somebody moved to another level's folder has that level.
    """
    copies, home = defaultdict(list), posixpath.dirname(table.name)
    for name in source.photos:
        if home in ancestors(name):
            copies[posixpath.basename(name)].append(name)
    spare = [name for row in table.rows for name in copies[row.layout("crop")][1:]]
    source.set_aside(spare)
    for name in spare:
        source.take(name, "spare copy")

    def find(row: TableRow) -> tuple[str, TableRow]:
        if not (own := copies[row.layout("crop")]):
            raise BadLabel(f"the crop '{row.layout('crop')}' is not with the table")
        exported, answers = read_stamp(row.stamp).grades if row.stamp else {}, dict(row.answers)
        for attribute, _, folder in (name.split("/")[-4:-1] for name in own if name.count("/") > 2):
            spellings = (folder, folder.partition("_")[2])
            if attribute in exported and exported[attribute].level not in spellings:
                answers[attribute] = without_rank(folder)
        return own[0], replace(row, answers=answers)

    return find
