"""Reads a labelled folder as an import would, to measure on it without storing it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.images import content_hash, decode, read_frame, read_photo
from punnet.core.labelled import LabelledFruit, LabelledPhoto, Split
from punnet.formats.files.choices import Choices
from punnet.formats.files.source import Guidance
from punnet.formats.incoming import IncomingPhoto
from punnet.formats.reading import read_source
from punnet.platform.exchange.importing import unpacked
from punnet.platform.exchange.meanings import Meanings
from punnet.platform.exchange.plan import COMPLETENESS, make_plan
from punnet.platform.exchange.report import ImportReport
from punnet.platform.workspace import Workspace, cache
from punnet.scoring.parallel import on_all_cores


@dataclass(frozen=True)
class Outside:
    """With a `split`, only the source's photos of that one count.

    `site` is one of the project's, whose smallest fruit and certificate then apply. `class_map` and
    `choices` are as for an import.
    """

    source: Path
    split: Split | None = None
    site: str | None = None
    class_map: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, str] = field(default_factory=dict)


@contextmanager
def labelled_outside(
    space: Workspace, asked: Outside
) -> Iterator[tuple[list[LabelledPhoto], list[Problem]]]:
    """The labelled photos, whose files last as long as the block, and what was left out."""
    questions, choices = space.settings.questions, Choices(asked.choices)
    meanings = Meanings(questions, space.settings.crop, asked.class_map)
    if not asked.source.exists():
        raise PunnetError(f"{asked.source} does not exist. Check the path.")
    with unpacked(asked.source, space) as place, cache.scratch(space) as scratch:
        guidance = Guidance(choices, (), questions, asked.class_map, scratch, False)
        incoming = read_source(place, guidance=guidance)
        plan, planned = make_plan(incoming, meanings, choices, [])
        report = ImportReport(incoming.format, problems=list(incoming.problems))
        report.follow(plan, meanings.strangers, choices.slips(optional=COMPLETENESS))
        wanted = [one for one in planned if asked.split in (None, one.split)]
        labelled = [one for one in wanted if one.fruit is not None]
        problems = report.problems + meanings.problems
        problems += [Problem(one.name, "it has no labels") for one in wanted if one.fruit is None]
        photos: dict[str, LabelledPhoto] = {}
        for one, read in zip(labelled, on_all_cores(_read, labelled), strict=True):
            if isinstance(read, Problem):
                problems.append(read)
            elif read[0] in photos:
                problems.append(
                    Problem(one.name, f"it is the same photo as {photos[read[0]].name}")
                )
            else:
                fruit = tuple(LabelledFruit(f.xyxy, meanings.grades(f)) for f in one.fruit or ())
                photos[read[0]] = LabelledPhoto(
                    *(one.path, one.name, read[1], read[2], fruit, one.complete),
                    hash=read[0],
                    crop=one.crop,
                    site=str(asked.source),
                )
        if not any(photo.fruit for photo in photos.values()):
            where = f"the {asked.split} photos of " if asked.split else ""
            raise PunnetError(
                f"Found no labelled fruit in {where}{asked.source}. Name a folder that holds photos"
                " and their labels."
            )
        yield list(photos.values()), problems


def _read(photo: IncomingPhoto) -> tuple[str, int, int] | Problem:
    """Its hash, width and height."""
    try:
        data = read_photo(photo.path)
        decode(data, 1)  # This reads the whole file, so a truncated one stops here.
        frame = read_frame(data)
    except BadPhoto as error:
        return Problem(photo.name, str(error))
    return content_hash(data), frame.width, frame.height
