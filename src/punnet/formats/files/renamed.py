"""Tells which photo a name stood for before a tool prefixed, escaped or numbered it."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal
from urllib.parse import unquote

from punnet.core.schema import plain

Change = Literal["escaped", "extended", "numbered"]

_DATE = r"(?:19|20)\d\d[01]\d[0-3]\d"
_OF_LABELS = "(?i:gt|labels?|ann|annotations?|b?box(?:es)?|yolo)"
# A hash, UUID or task number in front; Django's seven random characters or a second suffix behind.
# A label file may also say that it is one.
_ADDED_BY_TOOLS = re.compile(
    rf"^(?:\d+-)?(?!{_DATE})[0-9a-f]{{8}}(?:(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}[-_]|-|__)"
    r"|^[0-9a-f]{32}[-_]|^\d+__|_(?=\w*[a-z])(?=\w+[A-Z])[a-zA-Z\d]{7}$|\.(?i:jpe?g|png)$"
    rf"|^{_OF_LABELS}[-_]|[-_.]{_OF_LABELS}$"
)
# These may just as well tell two photos apart, and Roboflow's copies may be turned or cut.
_NUMBERING = re.compile(
    r"^\d+[-_ ]+(?=.)|(?:_[a-z]{3,4})?\.rf\.\w+$|\s*\(\d+\)$|[-_ ]+copy(?: \d+)?$"
    r"|(?<!\d)0+(?=\d)",
    re.I,
)
# A counter for a name that was taken, and a project's or task's name in front.
_AFFIXES = (re.compile(r"[-_]\d$"), re.compile(r"^(?:task|job|project|batch)[-_]?\d+[-_]+", re.I))


def path_in(address: str) -> str:
    """The path in a web address or one of Label Studio's local storage, with its escapes undone."""
    found = re.search(r"[?&]d=([^&]*)", address)
    return unquote(found[1] if found else address.partition("?")[0]).replace("\\", "/")


class Renamed:
    """The file names of some photos, by what a label file may have made of them."""

    def __init__(self, photos: Iterable[str]) -> None:
        self._as_is: dict[str, set[str]] = defaultdict(set)
        self._bare: dict[str, set[str]] = defaultdict(set)
        self._unnumbered: dict[str, set[str]] = defaultdict(set)
        for file in set(map(posixpath.basename, photos)):
            stem = posixpath.splitext(file)[0]
            for key in _escaped(stem):
                self._as_is[key].add(file)
            for key in _escaped(_ADDED_BY_TOOLS.sub("", stem)):
                self._bare[key].add(file)
            self._unnumbered[plain(_NUMBERING.sub("", stem))].add(file)

    def candidates(self, file: str, *, is_stem: bool) -> Iterator[tuple[set[str], Change]]:
        """The file names that `file` may stand for, likeliest first, and how they were changed.

        Only one of two names may have gained something: `1_a` and `2_a` are different photos.
        """
        stem, ending = (file, "") if is_stem else posixpath.splitext(file)
        bare = _ADDED_BY_TOOLS.sub("", stem)

        def alike(index: dict[str, set[str]], text: str) -> set[str]:
            found = (name for key in _escaped(text) for name in index.get(key, ()))
            return {name for name in found if name.lower().endswith(ending.lower())}

        escaped = alike(self._as_is, stem)
        yield escaped, "escaped"
        yield alike(self._as_is, bare) - escaped, "extended"
        yield alike(self._bare, stem) - escaped, "extended"
        yield self._as_is.get(plain(_NUMBERING.sub("", bare)), set()), "numbered"
        yield self._unnumbered.get(plain(bare), set()), "numbered"
        for affix in _AFFIXES:
            yield alike(self._as_is, affix.sub("", bare, count=1)) - escaped, "numbered"


def _escaped(stem: str) -> set[str]:
    """Tools turn odd characters into separators or drop them, and some drop accents too."""
    unaccented = "".join(
        one for one in unicodedata.normalize("NFKD", stem) if not unicodedata.combining(one)
    )
    forms = (unicodedata.normalize("NFC", stem), unaccented)
    return {plain(one) for form in forms for one in (form, re.sub(r"[^-\w. ]", "", form))} - {""}
