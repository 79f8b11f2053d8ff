"""Photos belong to sites, which people name as they please."""

import pytest

from punnet import PunnetError
from tests.exact_models import fixed_detector
from tests.projects import scene_project, write_scenes

SMALL = {"width": 96, "height": 64}


def sites_of(dataset):
    return [photo.site for photo in dataset.photos]


def test_a_site_is_set_at_import_or_scoring_and_snapshots_keep_it(tmp_path):
    project = scene_project(tmp_path, 0)
    for number, site in enumerate((None, " North  house", "NORTHHOUSE"), 1):
        write_scenes(tmp_path / str(number), [number], **SMALL)
        project.import_(tmp_path / str(number), site=site)
    first = project.snapshots.freeze()
    project.import_(tmp_path / "2")
    assert sites_of(project.labels()) == ["main", "North house", "North house"]

    project.models.add(
        fixed_detector(tmp_path / "d", [[4, 4, 30, 30, 0.9]]), None, None, "chosen", ""
    )
    project.score(tmp_path / "3", site="Field")
    assert project.scores.get().site == "Field"
    assert sites_of(project.snapshots.load(first)) == ["main", "North house", "North house"]
    moved = project.snapshots.compare(first, project.snapshots.freeze())
    assert moved["photos moved to another site"] == 1
    with pytest.raises(PunnetError, match="1 to 60 printable"):
        project.import_(tmp_path / "1", site="x" * 61)
