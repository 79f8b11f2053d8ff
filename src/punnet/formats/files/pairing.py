"""Finds the photo of a label file that covers just one."""

import posixpath
from contextlib import suppress

from punnet.formats.bad_labels import BadLabel, NoSuchPhoto
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Source


def own_photo(source: Source, label_file: str, *references: str) -> str:
    """The file's namesake, or else the photo that it names: that name goes stale on renaming."""
    split, stem = source.split(label_file), posixpath.splitext(label_file)[0]
    references = tuple(filter(str.strip, references))
    try:
        photo = source.locate(stem, label_file, split, is_stem=True)
    except BadLabel as error:
        failure = error
    else:
        if references and _stem(references[0]) != _stem(photo):
            with suppress(BadLabel):
                other = source.locate(references[0], label_file, split)
                source.report(label_file, f"it names {other} but goes with {photo}; check both")
        return photo
    for reference in references:
        try:
            return source.locate(reference, label_file, split)
        except BadLabel as error:
            failure = error if isinstance(failure, NoSuchPhoto) else failure
    raise failure


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(loosely(path)))[0]
