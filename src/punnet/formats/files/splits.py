"""Which split a file's or folder's name stands for."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from punnet.core.labelled import LabelledPhoto, Split
from punnet.core.schema import plain

UNASSIGNED, LEAKED = "unassigned", "leaked"

_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_DECORATION = re.compile(r"\b(obj|data|set|images?|imgs?|labels)\b|20\d\d| ")


def exported_split(photo: LabelledPhoto) -> str:
    """A leaked photo is set apart: it can't measure a model, and must not teach one either."""
    return LEAKED if photo.leaked else photo.split or UNASSIGNED


def split_of_file(name: str) -> Split | None:
    """The one split among the words of a label file's name: `instances_val2017.json` is val."""
    words = re.findall(r"[^\W\d]+", plain(PurePosixPath(name).stem))
    named = {_WORDS[word] for word in words if word in _WORDS}
    return named.pop() if len(named) == 1 else None


@lru_cache(maxsize=1024)
def across_splits(folder: str) -> str:
    """The same for the folders that one dataset has in each split: `labels/*`."""
    return "/".join("*" if split_of_folder(part) else part for part in folder.split("/"))


@lru_cache(maxsize=1024)
def split_of_folder(folder: str, otherwise: Split | None = None) -> Split | None:
    """The split of the innermost folder that is named for one.

    The whole name must say so: `train2017` and `obj_train_data` do, `field test 3` doesn't.
    """
    for part in reversed(folder.split("/")):
        word = _DECORATION.sub("", plain(part))
        if word in _WORDS or word in (UNASSIGNED, LEAKED):
            return _WORDS.get(word)
    return otherwise
