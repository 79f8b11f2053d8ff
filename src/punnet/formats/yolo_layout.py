"""What a YOLO dataset says about itself in `data.yaml`, Darknet's lists and class files."""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.labelled import SPLITS, Split
from punnet.core.schema import plain
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Source, ancestors, suffix
from punnet.formats.files.splits import LEAKED, UNASSIGNED, across_splits, split_of_folder
from punnet.formats.yolo_rows import YOLO_ROW

MAX_YAML_MB = 1

_CLASS_FILE = re.compile(
    r"(.*/)?(([^/]*[-_ .])?(class(es)?|labels?|names|categories|obj(ects)?)"
    r"([-_ ]?(names?|list|map))?\.txt|_darknet\.labels|[^/]+\.names|notes\.json"
    r"|(classes|class_?names|label_?map)\.(json|csv))",
    re.I,
)
_NUMBERED_LINE = re.compile(r"(\d{1,9})[\s:,=]+(\S.*)")
_YAML_NULLS = ("", "~", "null", "Null", "NULL")
_SPLIT_KEYS: dict[str, Split] = {"train": "train", "val": "val", "valid": "val", "test": "test"}


@dataclass(frozen=True, slots=True, eq=False)
class ClassList:
    """The class names in `file`, by number. In a pose dataset, keypoints follow each box."""

    file: str
    names: dict[int, str]
    has_keypoints: bool = False

    def name_of(self, number: int, source: Source) -> str:
        if self.names and number not in self.names:
            known = ", ".join(f"{at} is {name}" for at, name in list(self.names.items())[:9])
            source.unsure_classes[str(number)] = (
                f"the rows use it, but {self.file} lacks it; that list may be for other labels,"
                f" so check too that {known}"
            )
        return self.names.get(number) or str(number)

    def contradicts(self, other: "ClassList") -> bool:
        shared = self.names.keys() & other.names.keys()
        return any(plain(self.names[at]) != plain(other.names[at]) for at in shared)


_NO_LIST = ClassList("", {})


def may_name_classes(name: str) -> bool:
    return suffix(name) in (".yaml", ".yml") or bool(_CLASS_FILE.fullmatch(name))


class Layout:
    """The class lists and splits of every YOLO dataset in a source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._class_lists: list[ClassList] = []
        self._lists: dict[str, Split] = {}
        self._folders: dict[str, Split] = {}
        self._astray: dict[str, str] = {}
        self._photo_folders = set(map(loosely, source.photo_folders))
        self.described = False
        files = sorted(source.unread, key=lambda name: (name != source.chosen, name))
        for name in files:
            if suffix(name) in (".yaml", ".yml"):
                with source.reporting(name):
                    self._read_yaml(name)
        for name in files:
            if _CLASS_FILE.fullmatch(name):
                try:
                    self._read_class_file(name)
                except BadLabel as error:
                    source.unread.remove(name)
                    source.report(name, error)
            elif suffix(name) == ".txt" and (split := split_of_folder(name[:-4].split("/")[-1])):
                self._lists.setdefault(name, split)
        for name, split in sorted(self._lists.items(), key=lambda item: SPLITS.index(item[1])):
            with suppress(BadLabel):
                self._read_photo_list(name, split)
        if self._astray and not all(map(self.split, source.photos)):
            for name, path in self._astray.items():
                source.report(name, f"its path '{path}' holds no photos, so some have no split")

    def classes(self, folder: str, label_folders: Collection[str]) -> ClassList:
        """The class list for one of the `label_folders`. The user picks among lists that differ.

        It lies in or above the folder, or else anywhere that is not above other labels.
        """
        source = self._source

        def home(one: ClassList) -> str:
            return posixpath.dirname(one.file)

        above = list(ancestors(posixpath.join(folder, "labels.txt")))
        found = [one for up in above for one in self._class_lists if home(one) == up] or [
            one
            for one in self._class_lists
            if across_splits(home(one)) in map(across_splits, above)
            or not any(f"{at}/".startswith(f"{home(one)}/") for at in label_folders)
        ]
        found = [one for one in found if one.file == source.chosen] or found
        if not found:
            return _NO_LIST
        best = max(found, key=lambda one: (one.has_keypoints, len(one.names)))
        if any(map(best.contradicts, found)):
            options = {one.file: ", ".join(list(one.names.values())[:9]) for one in found}
            options = {file: f"{file}: {names}" for file, names in options.items()}
            question = f"{' and '.join(options)} name the classes differently. Which is right?"
            answer = source.choose("classes", question, options, about="+".join(options))
            best = next((one for one in found if one.file == answer), found[0])
        source.listed_classes.update(best.names.values())
        for number, name in best.names.items():
            source.numbered_classes.setdefault(str(number), set()).add(name)
        return best

    def split(self, photo: str) -> Split | None:
        """By the lists of photos, then by folder names, then by the folders in `data.yaml`."""
        folders = map(loosely, ancestors(photo))
        declared = next((self._folders[up] for up in folders if up in self._folders), None)
        if {UNASSIGNED, LEAKED} & set(photo.split("/")):
            declared = None
        return self._source.listed_splits.get(photo) or self._source.split(photo) or declared

    def _read_yaml(self, name: str) -> None:
        folder = posixpath.dirname(name)
        self._source.unread.remove(name)
        document = _load_yaml(self._source.text(name, MAX_YAML_MB))
        if not (isinstance(document, dict) and document.keys() & {"names", "nc", "train"}):
            self._source.unread.add(name)
            return
        self.described = True
        self._source.take(name, "class list and splits")
        for key, split in _SPLIT_KEYS.items():
            paths = document.get(key)
            for path in paths if isinstance(paths, list) else [paths]:
                if not isinstance(path, str) or path in _YAML_NULLS:
                    continue
                if not self._declare(folder, path, split):
                    self._astray.setdefault(name, path)
        if (names := document.get("names", "")) not in _YAML_NULLS:
            self._class_lists.append(ClassList(name, _numbered(names), "kpt_shape" in document))

    def _declare(self, folder: str, path: str, split: Split) -> bool:
        """Whether `path` leads anywhere. Roboflow's start wrongly, so each ending is tried."""
        parts = loosely(path).split("/")[-8:]
        for start in range(len(parts)):
            place = loosely(posixpath.join(folder, *parts[start:]))
            if photo_list := self._source.find(place):
                self._lists.setdefault(photo_list, split)
                return True
            if place in self._photo_folders:
                self._folders.setdefault(place, split)
                return True
        return False

    def _read_class_file(self, name: str) -> None:
        if suffix(name) == ".json":
            names = _noted(self._source.json(name))
        elif suffix(name) == ".csv":
            names = _paired(self._source.text(name))
        else:
            names = _listed(self._source.text(name))
        if names:
            self._source.take(name, "class list")
            self._class_lists.append(ClassList(name, names))

    def _read_photo_list(self, name: str, split: Split) -> None:
        """A photo in several lists keeps the first of train, val and test, so nothing leaks."""
        source, lines = self._source, list(map(str.strip, self._source.text(name).splitlines()))
        if "imagesets/" in name.lower() or any(map(YOLO_ROW.match, lines)):  # VOC reads the first.
            return
        for line in filter(None, lines):
            is_stem = suffix(line) not in PHOTO_SUFFIXES
            try:
                photo = source.locate(line, name, None, is_stem=is_stem)
            except BadLabel as error:
                if is_stem:  # It may be another kind of text altogether.
                    continue
                source.report(name, error)
            else:
                source.listed_splits.setdefault(photo, split)
            source.take(name, f"list of {split} photos")


def _listed(text: str) -> dict[int, str]:
    """A name on each line, which may start with its number. None in a table or a label file."""
    lines = [line.strip() for line in text.strip().splitlines()]
    endings = {suffix(word) for word in re.split(r"[\s,;\"]+", text)}
    if endings & PHOTO_SUFFIXES or any(map(YOLO_ROW.match, lines)):
        return {}
    numbered = [found for line in lines if (found := _NUMBERED_LINE.fullmatch(line))]
    if len(numbered) == len(lines) and "0" in (found[1] for found in numbered):
        return {int(found[1]): found[2] for found in numbered}
    return dict(enumerate(map(str.strip, lines[0].split(",")) if len(lines) == 1 else lines))


def _paired(text: str) -> dict[int, str]:
    """Rows of a number and a name, either way round. A header has no number."""
    rows = (
        sorted(re.split(r'[" ]*[,;][" ]*', line.strip('" ')), key=str.isdecimal)
        for line in text.splitlines()
    )
    pairs = (row for row in rows if len(row) == 2 and suffix(row[0]) not in PHOTO_SUFFIXES)
    return {int(number): name for name, number in pairs if re.fullmatch(r"\d{1,9}", number)}


def _noted(document: Any) -> dict[int, str]:
    """Label Studio's `notes.json`, a list of names, or names and numbers either way round."""
    with suppress(TypeError, KeyError, ValueError, BadLabel):
        if "categories" in document and "images" not in document:
            return {int(row["id"]): str(row["name"]).strip() for row in document["categories"]}
        if isinstance(document, dict) and all(type(one) is int for one in document.values()):
            document = {str(number): name for name, number in document.items()}
        return _numbered(document)
    return {}


def _load_yaml(text: str) -> Any:
    try:  # The base loader builds only text, lists and dicts: a class called `no` stays "no".
        return yaml.load(text, yaml.BaseLoader)
    except RecursionError:
        raise BadLabel("not usable YAML: it is nested too deeply") from None
    except yaml.YAMLError as error:
        if isinstance(error, yaml.MarkedYAMLError) and "'\\t'" in str(error.problem):
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise BadLabel(f"line {line} has a tab, which YAML forbids; use spaces") from None
        raise BadLabel(f"not valid YAML: {' '.join(str(error).split())}") from None


def _numbered(names: object) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if isinstance(names, dict) and all(
        re.fullmatch(r"\d{1,9}", number) and isinstance(name, str) for number, name in names.items()
    ):
        return {int(number): name.strip() for number, name in names.items()}
    raise BadLabel("'names' must be a list of class names, or map numbers to them")
