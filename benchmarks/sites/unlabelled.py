"""How well scoring finds each farm's fruit with no labels from there, and default settings."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.sites.data import SITES, copy_of, site_folder, site_photos
from punnet.core.labelled import LabelledPhoto
from punnet.platform.scores.scoring import ScoreResult
from punnet.training.evaluation.metrics import Matches

TARGETS = {"open-field": 0.56, "purple": 0.77}


def measure(arguments: Namespace, scratch: Path) -> Iterator[Figure]:
    for setting, how in ("\n[detection]\nzoom = 1\n", "at the usual zoom"), ("", "by default"):
        with copy_of(arguments.project, scratch / how) as project:
            with (project.folder / "punnet.toml").open("a", encoding="utf-8") as settings:
                settings.write(setting)
            for site in arguments.sites:
                result = project.score(site_folder(site, arguments.split), site=site)
                title = f"No labels, {SITES[site].title}"
                f1 = _f1(result, site_photos(site, arguments.split))
                yield Figure(f"{title}: F1 {how}", f1, at_least=None if setting else TARGETS[site])
                if not setting:
                    yield Figure(f"{title}: the zoom found", max(result.zooms), "×")


def _f1(result: ScoreResult, photos: Sequence[LabelledPhoto]) -> float:
    """Of every row of the table, at IoU 0.5."""
    rows = [result.table[result.table["photo"] == photo.name] for photo in photos]
    found = [own[["x1", "y1", "x2", "y2"]].to_numpy(float) for own in rows]
    truth = [[fruit.xyxy for fruit in photo.fruit] for photo in photos]
    return Matches.of(found, [own["confidence"].to_numpy(float) for own in rows], truth).f1(0)
