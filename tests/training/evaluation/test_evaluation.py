"""Evaluation and promotion, on photos that are rows of coloured cells."""

import json
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from punnet.core.errors import PunnetError
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.scored import write_card
from punnet.core.settings import Detection
from punnet.scoring.runtime import read_card
from punnet.training.evaluation.models import evaluate_model
from punnet.training.promotion import Evidence, compare
from tests.exact_models import cell_detector, colour_grader, fixed_detector
from tests.projects import settings_with_limit

SETTINGS = settings_with_limit(0.005)
LEVELS = ("0", "1", "2")
PAINT = {"r": (255, 0, 0), "g": (0, 255, 0), "b": (0, 0, 255), "y": (230, 255, 0), "k": (0, 0, 0)}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {
        "finds red": cell_detector(root / "red", 0, 256),
        "finds green": cell_detector(root / "green", 1, 256),
        "rgb": colour_grader(root / "rgb", "occlusion", LEVELS),
        "grb": colour_grader(root / "grb", "occlusion", LEVELS, (1, 0, 2)),
        "always 0": colour_grader(root / "0", "occlusion", LEVELS, (0, 0, 0)),
        "two levels": colour_grader(root / "two", "occlusion", ("0", "1"), (0, 1)),
    }


@pytest.fixture
def row(tmp_path):
    def make(colours, labels, **fields):
        """A label is an occlusion level, ? for an ungraded fruit or - for no fruit."""
        image, fruit = Image.new("RGB", (256, 32)), []
        for cell, (colour, label) in enumerate(zip(colours, labels, strict=True)):
            box = (32 * cell, 0, 32 * cell + 32, 32)
            image.paste(PAINT[colour], box)
            if label != "-":
                grades = {} if label == "?" else {"occlusion": label}
                fruit.append(LabelledFruit(box, grades, id=cell))
        path = tmp_path / f"{colours}.png"
        image.save(path)
        photo = LabelledPhoto(path, path.name, 256, 32, tuple(fruit), complete=True, hash=colours)
        return replace(photo, **fields)

    return make


def values(report):
    return {name: figure["value"] for name, figure in report["figures"].items()}


def test_a_detector_is_tested_on_complete_photos_alone(models, row):
    photos = [row("rrk", "022"), row("y", "-"), row("rrr", "0--", complete=False)]
    report = evaluate_model(models["finds red"], photos, SETTINGS)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["photos"], report["fruit"]) == (2, 3)
    assert values(report) == pytest.approx(
        {"ap50": 67 / 101, "ap": 67 / 101, "severe_recall": 1 / 2}
        | dict.fromkeys(["precision", "recall", "f1"], 2 / 3)
    )
    missed, extra = report["worst"]
    assert missed == {"hash": "rrk", "fruit_id": 2, "xyxy": [64, 0, 96, 32], "why": "missed"}
    assert (extra["hash"], extra["fruit_id"], extra["xyxy"]) == ("y", None, [0, 0, 32, 32])


def test_a_grader_is_tested_on_graded_fruit_alone(models, row):
    photos = [row("brrgb", "?0011", complete=False), row("r", "?")]
    report = evaluate_model(models["rgb"], photos, SETTINGS)
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["photos"], report["fruit"], report["levels"]) == (1, 4, ["0", "1", "2"])
    assert report["confusion"] == [[2, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert values(report) == pytest.approx(
        {"accuracy": 3 / 4, "macro_f1": (1 + 2 / 3 + 0) / 3, "recall_0": 1, "recall_1": 1 / 2}
    )
    assert [mistake["fruit_id"] for mistake in report["worst"]] == [4]


def test_a_level_that_the_grader_never_learnt_counts_against_it(models, row):
    report = evaluate_model(models["two levels"], [row("rg", "02")], SETTINGS)
    assert report["confusion"] == [[1, 0, 0], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize("model", ["finds red", "rgb"])
def test_nothing_to_test_on_gives_an_empty_report(models, row, model):
    photos = [row("r", "?", complete=False), row("k", "-")]
    assert evaluate_model(models[model], photos, SETTINGS) == {}


@pytest.mark.parametrize("model", ["finds red", "rgb"])
def test_a_lost_photo_is_named(models, row, model):
    photo = row("r", "0")
    photo.path.unlink()
    with pytest.raises(PunnetError, match=r"r\.png"):
        evaluate_model(models[model], [photo], SETTINGS)


def test_intervals_resample_scenes_rather_than_photos(models, row):
    right, wrong = row("r", "0"), row("g", "0")
    apart = evaluate_model(models["rgb"], [right, wrong] * 50, SETTINGS)
    assert apart == evaluate_model(models["rgb"], [right, wrong] * 50, SETTINGS)
    assert len(apart["worst"]) == 12
    binomial = {"value": 0.5, "low": 0.4, "high": 0.6}
    assert apart["figures"]["accuracy"] == pytest.approx(binomial, abs=0.015)
    bursts = [replace(right, group="a"), replace(wrong, group="b")] * 50
    grouped = evaluate_model(models["rgb"], bursts, SETTINGS)
    assert grouped["figures"]["accuracy"] == {"value": 0.5, "low": 0, "high": 1}


def test_few_scenes_or_scenes_that_agree_give_no_narrow_interval(models, row):
    def interval(photos, name="accuracy"):
        figure = evaluate_model(models["rgb"], photos, SETTINGS)["figures"][name]
        return figure["low"], figure["high"]

    for photos in [row("rrrg", "0000", group="one")] * 3, [row("rrrg", "0000")] * 3:
        low, high = interval(photos)
        assert low < 0.2 < 0.99 < high
    assert interval([row("r", "0")] * 30) == pytest.approx((0.025 ** (1 / 30), 1))
    # Two scenes hold all the severe fruit, however many others there are.
    photos = [row("r", "0")] * 40 + [row("bbbr", "2222"), row("bbbbr", "22222")]
    assert interval(photos, "recall_2")[0] < 0.1


def judged(challenger, champion, val, *more, grader=None):
    return compare(challenger, champion, Evidence(val, *more), SETTINGS, grader)


def with_card(folder, copy, **changes):
    write_card(read_card(folder).model_copy(update=changes), shutil.copytree(folder, copy))
    return copy


@pytest.mark.parametrize(
    ("challenger", "champion", "outcome", "why"),
    [
        ("rgb", "grb", "promoted", "to 1.000"),
        ("rgb", "rgb", "promoted", "macro-F1 went from 1.000 to 1.000"),
        ("grb", "rgb", "refused", "it has not learnt enough"),
        ("finds red", "finds green", "promoted", "AP went from"),
        ("finds green", "finds red", "refused", "AP went from"),
        ("rgb", None, "provisional", "no earlier model to compare with; on val, its macro-F1 is 1"),
        ("always 0", None, "refused", "it has not learnt enough"),
    ],
)
def test_the_worse_model_is_held_back(models, row, challenger, champion, outcome, why):
    verdict = judged(models[challenger], models.get(champion), [row("rrrrgb", "000012")] * 5)
    assert verdict.outcome == outcome
    assert why in verdict.why


def test_a_gain_overall_does_not_excuse_losing_severely_occluded_fruit(models, row):
    verdict = judged(models["finds red"], models["finds green"], [row("rrrrrg", "000002")] * 5)
    assert verdict.outcome == "refused"
    assert "severe-occlusion recall went from 1.000 to 0.000" in verdict.why


def test_a_loss_that_one_scene_explains_is_not_held_against_the_challenger(models, row):
    val = [row("yyyyyy", "000000")] * 5 + [row("gggggg", "000000")]
    assert judged(models["finds red"], models["finds green"], val).outcome == "promoted"


def test_a_detector_too_unsure_to_give_a_box_is_held_back_whatever_its_ap(row, tmp_path):
    timid = fixed_detector(tmp_path / "timid", [[0, 0, 32, 32, 0.1]], 256)
    assert "its F1 is 0.000" in judged(timid, None, [row("r", "0")]).why


# The challenger finds red and yellow fruit, and the champion green and yellow.
@pytest.mark.parametrize(
    ("val", "unseen", "trained_on", "outcome", "why"),
    [
        ("gggggy", "", "yyyyyy", "refused", "on val, AP went from 1.000"),
        ("", "gggggy", "yyyyyy", "refused", "on the photos not trained on, AP went from 1.000"),
        ("yyyyyy", "", "gggggy", "refused", "on the training photos, AP went from 1.000"),
        ("", "", "gggggy", "refused", "on the training photos, AP went from 1.000"),
        ("", "", "", "refused", "no labelled photo"),
        ("yyyyyg", "", "yyyyyy", "provisional", "not plainly worse; on val"),
        ("", "", "yyyyyy", "provisional", "needs 30 labelled fruit from 5 scenes"),
        ("rrrrry", "", "gggyyy", "provisional", "to 1.000"),
    ],
)
def test_with_little_val_other_photos_decide(models, row, val, unseen, trained_on, outcome, why):
    photos = [[row(own, "000000")] if own else [] for own in (val, unseen, trained_on)]
    verdict = judged(models["finds red"], models["finds green"], *photos)
    assert verdict.outcome == outcome
    assert why in verdict.why


def test_photos_not_trained_on_make_up_a_full_comparison(models, row):
    photo = row("rrrrgb", "000012")
    assert judged(models["rgb"], models["rgb"], [photo], [photo] * 4).outcome == "promoted"


@pytest.mark.parametrize(
    ("colours", "champion", "steps", "outcome"),
    [
        ("rrgggg", None, 19, "refused"),
        ("rrgggg", None, 20, "provisional"),
        ("rrrrrr", None, 19, "provisional"),
        ("yyyyyy", "finds green", 19, "refused"),
        ("yyyyyy", "finds green", 20, "promoted"),
        ("rryyyy", "finds green", 19, "promoted"),
    ],
)
def test_a_model_of_few_steps_must_prove_itself(
    models, row, tmp_path, colours, champion, steps, outcome
):
    hurried = with_card(models["finds red"], tmp_path / "new", recipe={"steps": steps})
    verdict = judged(hurried, models.get(champion), [row(colours, "000000")] * 5)
    assert verdict.outcome == outcome
    assert ("ran out at step 19: give it more minutes" in verdict.why) == (outcome == "refused")


def test_a_lost_photo_or_a_damaged_champion_does_not_stop_promotion(models, row, tmp_path):
    val = [row("rrrrgb", "000012")] * 5 + [row("r", "0")]
    val[-1].path.unlink()
    assert judged(models["rgb"], models["grb"], val).outcome == "promoted"
    damaged = with_card(models["grb"], tmp_path / "damaged")
    (damaged / "model.xml").write_text("cut short")
    assert judged(models["rgb"], damaged, val).outcome == "provisional"


def test_a_detector_that_gives_worse_ripeness_than_the_grader_is_held_back(row, tmp_path):
    levels = SETTINGS.attributes["ripeness"].ids
    cells = [[32 * cell, 0, 32 * cell + 32, 32, 0.9] for cell in range(8)]
    plain = fixed_detector(tmp_path / "plain", cells, 256)
    grader = colour_grader(tmp_path / "grader", "ripeness", levels)
    photo = row("rgbrgbrg", "????????")
    fruit = [replace(one, grades={"ripeness": levels[one.id % 3]}) for one in photo.fruit]
    val = [replace(photo, fruit=tuple(fruit), group=str(scene)) for scene in range(5)]

    def saying(name, level_of):
        rows = [[*box, *(level_of(i) == k for k in range(3))] for i, box in enumerate(cells)]
        folder = fixed_detector(tmp_path / name, rows, 256)
        write_card(read_card(folder).model_copy(update={"levels": levels}), folder)
        return folder

    right, all_ripe = saying("right", lambda cell: cell % 3), saying("ripe", lambda _: 2)

    assert judged(right, plain, val, grader=grader).outcome == "promoted"
    # Ripe has precision 2/8 and recall 1, so F1 0.4; the other two have none.
    held = judged(all_ripe, plain, val, grader=grader)
    assert held.outcome == "refused"
    assert "ripeness macro-F1 went from 1.000 to 0.133" in held.why


def test_a_strict_confidence_of_the_users_is_not_held_against_a_model(row, tmp_path):
    sound = fixed_detector(tmp_path / "sound", [[0, 0, 32, 32, 0.8]], 256)
    strict = SETTINGS.model_copy(update={"detection": Detection(confidence=0.95)})
    assert compare(sound, None, Evidence([row("r", "0")]), strict).outcome == "provisional"
