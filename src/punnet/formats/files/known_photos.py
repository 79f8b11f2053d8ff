"""Finds the project's photo for labels that came without theirs."""

import re
from collections import defaultdict
from collections.abc import Iterable

from punnet.formats.bad_labels import BadLabel, NoSuchPhoto
from punnet.formats.files.photo_index import PhotoIndex, loosely
from punnet.formats.incoming import KnownPhoto


class KnownPhotos:
    """The project's photos by name. Several may have come in under one name."""

    def __init__(self, photos: Iterable[KnownPhoto]) -> None:
        self.by_name: dict[str, list[KnownPhoto]] = defaultdict(list)
        for photo in photos:
            self.by_name[photo.name].append(photo)
        self._index = PhotoIndex(self.by_name)

    def locate(self, reference: str, *, is_stem: bool) -> KnownPhoto:
        def whole_names_first(names: list[str], tail: str) -> list[str]:
            return [name for name in names if loosely(name) == loosely(reference)] or names

        names = self._index.closest(reference, whole_names_first, is_stem=is_stem)
        for ending in () if is_stem else (".heic", ".heif", ".hif", ".avif"):
            original = re.sub(r"\.jpg$", ending, reference)  # Exports give these out as JPEGs.
            names = names or self._index.closest(original, whole_names_first, is_stem=False)
        found = [photo for name in names for photo in self.by_name[name]]
        if not found:
            raise NoSuchPhoto(f"the photo '{reference}' is not with the labels or in the project")
        if len(found) > 1:
            raise BadLabel(
                f"'{reference}' fits {len(found)} photos of the project, such as {found[0].name}"
                f" and {found[1].name}; import the labels together with their photos"
            )
        return found[0]
