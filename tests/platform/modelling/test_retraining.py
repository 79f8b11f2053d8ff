"""Each way into use, on photos of coloured cells and models whose answers are known."""

import json

import pytest
from typer.testing import CliRunner

from punnet import PunnetError
from punnet.cli.main import app
from punnet.core.scored import DEFAULT_CONFIDENCE, DEFAULT_NMS_IOU, write_card
from punnet.platform.modelling import retraining
from punnet.platform.modelling.held_out import labelled_splits
from punnet.platform.modelling.registry import OLD_COLOURS
from punnet.platform.modelling.retraining import _enter
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.card import fill_card
from tests.exact_models import colour_grader, fixed_detector
from tests.judged_project import ORDINARY, add_photos, draw_photos
from tests.projects import scene_project

FRUIT = [[x, y, x + 32, y + 32, 0.9] for y in (0, 64) for x in (0, 64)]
# A second box on each fruit, at IoU 0.45, and a faint one on the leaves.
DOUBLES = [[x1 + 12, y1, x2 + 12, y2, 0.8] for x1, y1, x2, y2, _ in FRUIT]
LEAF = [96, 96, 128, 128, 0.32]


def project_of(folder, settings="", **photos):
    project = scene_project(folder, 0, settings=settings)
    for split, count in photos.items():
        add_photos(project, split, [ORDINARY] * count)
    return project


def detector(folder, rows):
    return fixed_detector(folder, rows, 128)


def test_a_detector_that_nobody_asked_for_never_replaces_a_fully_trained_one(tmp_path):
    project = project_of(tmp_path, train=2)
    full, late, asked = (detector(tmp_path / str(n), [*FRUIT, [0, 0, n, n, 0]]) for n in (7, 8, 9))
    champion = _enter(project.space, full, None)
    assert _enter(project.space, late, None, quick=True).outcome == "refused"
    assert project.models.current()["detector"].id == champion.id
    replacement = _enter(project.space, asked, None)
    assert replacement.current
    assert f"replaces model {champion.id}" in replacement.why


@pytest.mark.parametrize("component", ["detector", "occlusion"])
def test_models_are_compared_on_photos_that_neither_trained_on_and_never_on_test(
    tmp_path, component
):
    def enter(version, snapshot):
        folder = tmp_path / str(version)
        if component == "detector":
            detector(folder, [*FRUIT, [0, 0, version, 1, 0]])
        else:
            colour_grader(folder, component, ("0", "1", "2"), input_size=32 * version)
            with (folder / "model.bin").open("ab") as weights:
                weights.write(bytes(version))
        return _enter(project.space, folder, snapshot)

    project = project_of(tmp_path, train=8, test=8)
    first = project.snapshots.freeze()
    assert "on the training photos" in enter(1, first).why
    assert enter(2, first).outcome == "provisional"
    add_photos(project, "train", [ORDINARY] * 8)
    later = enter(3, first)
    assert later.outcome == "promoted"
    assert "on the photos not trained on" in later.why
    assert enter(4, project.snapshots.freeze()).outcome == "provisional"


def test_a_one_step_detector_is_held_back_and_the_command_says_what_to_do(tmp_path, monkeypatch):
    def train(rows, steps):
        def trained(dataset, settings, work, **_):
            folder = detector(work / "detector", rows)
            write_card(read_card(folder).model_copy(update={"recipe": {"steps": steps}}), folder)
            yield folder

        monkeypatch.setattr(retraining, "train_cycle", trained)
        result = CliRunner().invoke(app, ["train", str(project.folder), "--only", "detector"])
        return result.exception, " ".join(result.output.split())

    project = project_of(tmp_path, train=6, val=2)
    failure, said = train([LEAF], 1)
    assert failure is not None
    assert "No model was put in use" in f"{said} {failure}"
    assert project.models.current() == {}

    assert train(FRUIT, 200)[0] is None
    failure, said = train([LEAF, LEAF], 1)
    assert failure is None
    assert "Its time ran out at step 1: give it more minutes" in said
    assert "Model 2 stays in use" in said
    assert "--use 3" in said
    assert project.models.current()["detector"].id == 2


@pytest.mark.parametrize(
    ("val", "settings", "in_card", "boxes"),
    [
        (8, "", (0.35, 0.4), 4),
        (8, "[detection]\nnms_iou = 0.7", (0.35, 0.4), 8),
        (8, "[detection]\nconfidence = 0.25", (0.35, 0.4), 5),
        (2, "", (DEFAULT_CONFIDENCE, DEFAULT_NMS_IOU), 9),
    ],
)
def test_thresholds_are_chosen_on_val_and_used_unless_set(tmp_path, val, settings, in_card, boxes):
    project = project_of(tmp_path, settings, val=val, test=8)
    folder = detector(tmp_path / "model", [*FRUIT, *DOUBLES, LEAF])
    card = fill_card(folder, labelled_splits(project.space), project.settings)
    assert (card.confidence, card.nms_iou) == in_card
    assert card.metrics["test"]["figures"]["precision"]["value"] == pytest.approx(4 / boxes)
    model = _enter(project.space, folder, None)
    assert OLD_COLOURS not in model.summary()["notes"]
    new = draw_photos(tmp_path / "new", [ORDINARY], 999)
    result = CliRunner().invoke(app, ["score", str(project.folder), str(new), "--json"])
    assert json.loads(result.stdout)["fruit"] == boxes


@pytest.mark.slow
def test_a_cycle_is_repeated_to_the_bit_whatever_has_changed_since(trained_project):
    project, start = trained_project, trained_project.models.current()["ripeness"]
    words = ["train", project.folder, "--only=ripeness", "--minutes=0.001", "--steps=ripeness=5"]
    answer = CliRunner().invoke(
        app, [*map(str, words), "--seed=7", "--json"], catch_exceptions=False
    )
    first = project.models.get(json.loads(answer.stdout)["models"][0]["id"])
    assert (first.card.recipe["steps"], first.card.cycle["started_from"]) == (5, start.id)

    project.models.use(first.id)
    project.change_settings({"training.loss": "focal"})
    add_photos(project, "train", [ORDINARY])
    # The registry knows a model by its exported weights, so only the very same ones find it again.
    assert [model.id for model in project.repeat(first.id).models] == [first.id]
    with pytest.raises(PunnetError, match="count steps of 'colour'"):
        project.train(steps={"colour": 5})
