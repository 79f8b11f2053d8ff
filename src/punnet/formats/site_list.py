"""`punnet-sites.json`: the site of each photo of an export, which no format has a place for."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter

from punnet.core.authors import clean_name
from punnet.core.errors import PunnetError
from punnet.core.labelled import DEFAULT_SITE
from punnet.formats.bad_labels import BadLabel, validating
from punnet.formats.files.photo_index import loosely
from punnet.formats.files.source import Source
from punnet.formats.incoming import IncomingPhoto

SITE_LIST = "punnet-sites.json"
_SITES = TypeAdapter(dict[str, str])


def write_site_list(folder: Path, sites: Mapping[str, str]) -> None:
    """`sites` is by the stem of each photo's file. A project that never named one writes none."""
    if set(sites.values()) - {DEFAULT_SITE}:
        (folder / SITE_LIST).write_bytes(_SITES.dump_json(dict(sites), indent=1))


class SiteLists:
    """Those of a source, which may hold several exports. Each speaks for its own folder."""

    def __init__(self, source: Source) -> None:
        self._sites: dict[tuple[PurePosixPath, str], str] = {}
        for name in source.files:
            if name in source.unread and (path := PurePosixPath(name)).name == SITE_LIST:
                source.take(name, "sites")
                try:
                    with validating():
                        listed = _SITES.validate_python(source.json(name)).items()
                    self._sites |= {(path.parent, loosely(s)): clean_name(n) for s, n in listed}
                except (BadLabel, PunnetError) as error:
                    source.report(name, f"its sites are not used: {error}")

    def placed(self, photo: IncomingPhoto) -> IncomingPhoto:
        if not self._sites:
            return photo
        path = PurePosixPath(photo.name)
        # An exported crop is named after its photo, and then its fruit.
        stem = loosely(path.stem.rpartition("_")[0] if photo.crop else path.stem)
        found = (self._sites.get((folder, stem)) for folder in path.parents)
        return replace(photo, site=next(filter(None, found), None))
