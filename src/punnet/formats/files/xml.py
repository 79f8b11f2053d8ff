"""XML label files, read piece by piece and without trusting them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser, indent, tostring
from xml.parsers import expat

from more_itertools import sliced

from punnet.formats.bad_labels import BadLabel
from punnet.formats.files.source import Source

MAX_XML_MB = 512
MAX_XML_DEPTH = 200
MAX_XML_ELEMENTS = 1_000_000
MAX_TAG_MB = 4
_CHUNK = 2**16
_READ_RIGHTLY = re.compile(r"utf.*|iso-8859-1|latin-?1|(windows-|cp)1252", re.IGNORECASE)
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'


class _RootFound(Exception):
    pass


def files_with_root(source: Source, tag: str) -> Iterator[str]:
    """Take the unread XML files whose outermost element is `tag`, and name the broken ones."""
    for name in source.label_files(".xml"):
        try:
            if _root_tag(source.text(name, MAX_XML_MB)) != tag:
                continue
        except BadLabel as error:
            source.unread.remove(name)
            source.report(name, error)
        else:
            source.unread.remove(name)
            yield name


def sections(source: Source, name: str, *, kept: bool = False) -> Iterator[Element]:
    """The root's children, in a file from `files_with_root`.

    The limit on elements is for each child, unless the caller says that they are all `kept`.
    """
    depth = elements = 0
    with _parsing():
        events = _events(source.text(name, MAX_XML_MB))
        _, root = next(events)
        for event, element in events:
            if event == "start":
                depth += 1
                elements += 1
                if depth > MAX_XML_DEPTH or elements > MAX_XML_ELEMENTS:
                    raise BadLabel(
                        f"over the limit of {MAX_XML_DEPTH} levels of nesting or"
                        f" {MAX_XML_ELEMENTS:,} elements for a photo"
                    )
            elif (depth := depth - 1) == 0:
                yield element
                root.clear()
                elements *= kept


def element(tag: str, *content: Element | str, **attributes: object) -> Element:
    """An element that holds text or other elements."""
    made = Element(tag, {name: str(value) for name, value in attributes.items()})
    for item in content:
        if isinstance(item, str):
            made.text = item
        else:
            made.append(item)
    return made


def as_xml(made: Element) -> str:
    indent(made)
    return tostring(made, encoding="unicode") + "\n"


def _events(text: str) -> Iterator[Any]:
    """As `iterparse`, which takes quadratic time on one endless tag."""
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    pending = 0
    for chunk in sliced(text, _CHUNK):
        parser.feed(chunk)
        events = list(parser.read_events())
        pending = 0 if events else pending + len(chunk)
        if pending > MAX_TAG_MB * 2**20:
            raise BadLabel(f"one of its tags is over the limit of {MAX_TAG_MB} MB")
        yield from events
    parser.close()
    yield from parser.read_events()


def _root_tag(text: str) -> str:
    """Entities can only be declared before the root, so a file that passes here has none."""
    tags = []

    def start(tag: str, attributes: object) -> None:
        tags.append(tag)
        raise _RootFound

    def refuse(*declaration: object) -> None:
        raise BadLabel("it declares XML entities, which are not read; remove its DOCTYPE")

    def check_encoding(version: str, declared: str | None, standalone: int) -> None:
        if declared and not (text.isascii() or _READ_RIGHTLY.fullmatch(declared)):
            raise BadLabel(f"its accents are in {declared}, which is not read; save it as UTF-8")

    parser = expat.ParserCreate()
    parser.XmlDeclHandler = check_encoding
    parser.StartElementHandler, parser.EntityDeclHandler = start, refuse
    with _parsing(), suppress(_RootFound):
        parser.Parse(text[:_CHUNK], True)
    return tags[0]


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (ParseError, expat.ExpatError, ValueError) as error:
        raise BadLabel(f"not valid XML: {error}") from None
