import json

import pytest

from punnet import Project, PunnetError
from punnet.core.scored import write_card
from punnet.db.sites import known_site, set_min_scale
from punnet.scoring.bundle import read_manifest
from punnet.scoring.runtime import read_card
from tests.exact_models import cell_detector, colour_grader
from tests.projects import scene_project, write_scenes
from tests.scoring.test_scorer import RED, painted


@pytest.fixture
def home(tmp_path):
    """Its ripeness grader fits a new project, and its occlusion grader has a level too many."""
    project = scene_project(tmp_path, 0, settings="[detection]\nconfidence = 0.7")
    project.levels.add("occlusion", "Trace", first=True)
    detector = cell_detector(tmp_path / "detector")
    known = {"metrics": {"val": {"fruit": 9}}, "recipe": {"zooms": {"main": 4}}}
    write_card(read_card(detector).model_copy(update=known), detector)
    for folder in (
        detector,
        colour_grader(tmp_path / "r", "ripeness", ("unripe", "half", "ripe"), (1, 2, 0)),
        colour_grader(tmp_path / "o", "occlusion", ("trace", "0", "1", "2"), (0, 1, 2, 2)),
    ):
        project.models.add(folder, None, None, "promoted", "")
    return project


@pytest.mark.slow
def test_a_project_starts_from_another_s_models(home, tmp_path):
    project = Project.create(tmp_path / "new", "plum", from_=home.folder)
    models = project.models.current()
    assert (sorted(models), project.status().photos) == (["detector", "ripeness"], 0)
    assert [one.source for one in project.left_out] == ["occlusion"]
    card = models["detector"].card
    assert (card.metrics, card.confidence, models["detector"].outcome) == ({}, 0.7, "provisional")
    assert card.starting_weights == "model 1 of the project 'project'"
    assert card.recipe["zooms"] == {"main in the project 'project'": 4}
    assert "crop is tomato" in card.notes[0]
    assert "occlusion model was left out" in card.notes[1]
    assert project.upkeep.check().problems == []

    painted((128, 128), [((32, 64, 64, 96), RED)]).save(tmp_path / "plum.png")
    table = project.score(tmp_path / "plum.png").table
    assert table[["x1", "y1", "ripeness"]].to_numpy().tolist() == [[32, 64, "ripe"]]


@pytest.mark.slow
def test_a_bad_source_leaves_no_project(home, tmp_path):
    (home.models.current()["ripeness"].folder / "model.bin").write_bytes(b"cut")
    Project.create(tmp_path / "bare", "plum").close()
    for name, manifest in ("newer", {"format": 99}), ("broken", []):
        (tmp_path / name).mkdir()
        (tmp_path / name / "bundle.json").write_text(json.dumps(manifest))
    for source, cause in (
        ("project", "model.bin is missing or damaged"),
        ("bare", "no model to start from"),
        ("nowhere", "neither a project nor a bundle"),
        ("newer", "newer Punnet"),
        ("broken", "damaged"),
    ):
        with pytest.raises(PunnetError, match=cause):
            Project.create(tmp_path / "new", "plum", from_=tmp_path / source)
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_a_bundle_is_for_one_site(home, tmp_path, monkeypatch):
    monkeypatch.setattr("punnet.models.onnx_export.export_onnx", lambda *_: None)
    write_scenes(tmp_path / "far", [1], width=200, height=200)
    home.import_(tmp_path / "far", site="Far field")
    with home.space.db.write() as db:
        set_min_scale(db, known_site(db, "Far field"), 0.0002)
    home.export_models(tmp_path / "bundle", site="far field")
    assert read_manifest(tmp_path / "bundle").gate["settings"]["gate"]["min_scale"] == 0.0002
    readme = (tmp_path / "bundle/README.md").read_text(encoding="utf-8")
    assert "0.02% of the frame" in readme
    assert "too few photos to tell" in readme
    with pytest.raises(PunnetError, match="no site 'near'"):
        home.export_models(tmp_path / "other", site="near")
