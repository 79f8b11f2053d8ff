"""What a YOLO dataset says about itself in `data.yaml`, Darknet's lists and class files."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

import yaml

from punnet.core.images import PHOTO_SUFFIXES
from punnet.core.labelled import SPLITS, Split
from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Source, ancestors, suffix
from punnet.formats.files.splits import LEAKED, UNASSIGNED, split_of_folder

MAX_YAML_MB = 1
NUMBER_ROW = re.compile(r"^[ \t]*\d[.\d]{0,20}([ \t,;]+[-+.\d][-+.\deE]*){4}", re.M)

_CLASS_FILE = re.compile(r"(.*/)?(classes\.txt|labels\.txt|_darknet\.labels|[^/]+\.names)", re.I)
_YAML_NULLS = ("", "~", "null", "Null", "NULL")
_SPLIT_KEYS: dict[str, Split] = {"train": "train", "val": "val", "valid": "val", "test": "test"}


@dataclass(frozen=True, slots=True)
class ClassList:
    """Class names by number. In a pose dataset, keypoints follow each box."""

    names: dict[int, str]
    has_keypoints: bool = False


def may_name_classes(name: str) -> bool:
    return suffix(name) in (".yaml", ".yml") or bool(_CLASS_FILE.fullmatch(name))


class Layout:
    """The class lists and splits of every YOLO dataset in a source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._class_lists: dict[str, ClassList] = {}
        self._lists: dict[str, Split] = {}
        self._folders: dict[str, Split] = {}
        self._listed: dict[str, Split] = {}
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
                with source.reporting(name):
                    self._read_class_file(name)
            elif suffix(name) == ".txt" and (split := split_of_folder(name[:-4].split("/")[-1])):
                self._lists.setdefault(name, split)
        for name, split in sorted(self._lists.items(), key=lambda item: SPLITS.index(item[1])):
            with source.reporting(name):
                self._read_photo_list(name, split)
        if self._astray and not all(map(self.split, source.photos)):
            for name, path in self._astray.items():
                source.report(name, f"its path '{path}' holds no photos, so some have no split")

    def classes(self, label_file: str) -> ClassList:
        """The nearest class list in or above a label file's folder."""
        folders = (up for up in ancestors(label_file) if up in self._class_lists)
        return next((self._class_lists[folder] for folder in folders), ClassList({}))

    def split(self, photo: str) -> Split | None:
        """By the lists of photos, then by folder names, then by the folders in `data.yaml`."""
        folders = map(loosely, ancestors(photo))
        declared = next((self._folders[up] for up in folders if up in self._folders), None)
        if {UNASSIGNED, LEAKED} & set(photo.split("/")):
            declared = None
        return self._listed.get(photo) or self._source.split(photo) or declared

    def _read_yaml(self, name: str) -> None:
        folder = posixpath.dirname(name)
        self._source.unread.remove(name)
        if folder in self._class_lists:
            return
        document = _load_yaml(self._source.text(name, MAX_YAML_MB))
        if not (isinstance(document, dict) and document.keys() & {"names", "nc", "train"}):
            self._source.unread.add(name)
            return
        self.described = True
        for key, split in _SPLIT_KEYS.items():
            paths = document.get(key)
            for path in paths if isinstance(paths, list) else [paths]:
                if not isinstance(path, str) or path in _YAML_NULLS:
                    continue
                if not self._declare(folder, path, split):
                    self._astray.setdefault(name, path)
        if (names := document.get("names", "")) not in _YAML_NULLS:
            self._class_lists[folder] = ClassList(_numbered(names), "kpt_shape" in document)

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
        self._source.unread.remove(name)
        text = self._source.text(name).strip()
        if text and not NUMBER_ROW.match(text):  # Or else it labels a photo called `classes`.
            names = dict(enumerate(map(str.strip, text.splitlines())))
            self._class_lists.setdefault(posixpath.dirname(name), ClassList(names))

    def _read_photo_list(self, name: str, split: Split) -> None:
        """A photo in several lists keeps the first of train, val and test, so nothing leaks."""
        for line in self._source.text(name).splitlines():
            if suffix(line.strip()) in PHOTO_SUFFIXES:
                self._source.unread.discard(name)
                with self._source.reporting(name):
                    self._listed.setdefault(self._source.locate(line, name, None), split)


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
