import pytest
from PIL import Image
from typer.testing import CliRunner

from punnet.cli.main import app
from punnet.core.edits import Grade
from punnet.core.errors import PunnetError
from punnet.db.batches import author_id, open_batch
from punnet.db.photos import mark_crops, places_owed
from punnet.db.revisions import Reviser
from punnet.db.tallies import miscounted, photo_counts
from tests.exact_models import colour_grader, fixed_detector
from tests.projects import save, scene_project, write_scenes

COLOURS = {"green": (0, 250, 0), "red": (250, 0, 0), "unsure": (120, 120, 0)}


def add_model(project, folder):
    project.models.add(folder, None, None, "provisional", "Built by hand.")


@pytest.fixture
def project(tmp_path):
    """Photo 1 is whole and boxed. There is a ripeness grader, and three crops lie in `new`."""
    with scene_project(tmp_path, 1, settings="[review]\naudit_share = 1") as project:
        levels = ("unripe", "half", "ripe")
        add_model(project, colour_grader(tmp_path / "grader", "ripeness", levels, (1, 2, 0)))
        (tmp_path / "new").mkdir()
        for name, colour in COLOURS.items():
            Image.new("RGB", (60, 60), colour).save(tmp_path / f"new/{name}.png")
        yield project


def test_crops_are_graded_with_no_detector_and_a_doubted_one_comes_in_as_a_crop(project, tmp_path):
    with pytest.raises(PunnetError, match="no detector yet"):
        project.score(tmp_path / "new")
    result = project.score(tmp_path / "new", crops=True)
    table = result.table
    assert table[["x1", "y1", "x2", "y2"]].values.tolist() == [[0, 0, 60, 60]] * 3
    assert (table.ripeness.tolist()[:2], set(table.decision)) == (["unripe", "ripe"], {"skip"})
    assert table[["confidence", "overlap", "scale"]].isna().all(axis=None)
    assert table.reasons[1] == "occlusion-unknown;surroundings-unknown"
    assert project.scores.summary().warnings == []
    assert project.review.table().reason.tolist() == ["uncertain"]

    save(project, "Ana", Grade(fruit=int(table.fruit_id[2]), attribute="ripeness", level="half"))
    assert project.scores.table().ripeness[2] == "half"
    assert project.decide().iloc[-1][["overlap", "scale"]].isna().all()
    frozen = project.snapshots.load(project.snapshots.freeze()).photos
    assert [(one.crop, one.complete, one.split) for one in frozen] == [
        (False, True, "train"),
        (True, False, "train"),
    ]

    # From now on, pictures of that size are taken for crops, and whole photos are not.
    add_model(project, fixed_detector(tmp_path / "detector", [[4, 4, 30, 30, 0.5]]))
    said = CliRunner().invoke(app, ["score", str(project.folder), str(tmp_path / "new")]).stdout
    assert "3 crops (3 scored before), each graded as one fruit" in said
    write_scenes(tmp_path / "whole", [5], width=160, height=128)
    assert not project.score(tmp_path / "whole").crops
    project.score(tmp_path / "new/unsure.png", crops=False)
    assert len(project.photo(4).fruit) == 1


def test_a_crop_is_never_complete_and_takes_no_held_out_place(project, tmp_path):
    project.import_(tmp_path / "new", split="val")
    shares = project.settings.splits.model_copy(update={"val": 1.0})
    with project.space.db.write() as db:
        assert mark_crops(db, dict.fromkeys((1, 2, 3, 4), True)) == {2, 3, 4}
        reviser = Reviser(db, open_batch(db, "edit", author_id(db, "Ana")), 2, "typed")
        reviser.revise(None, "complete", True)
        counts = photo_counts(db)
        assert (counts.total, counts.whole, counts.complete) == (4, 1, 1)
        assert places_owed(db, shares, with_pool=True)["val"] == 1
        reviser.add_fruit((0, 0, 60, 60), "confirmed")
        assert mark_crops(db, {2: False, 3: False}) == {2}
        assert list(miscounted(db)) == []
