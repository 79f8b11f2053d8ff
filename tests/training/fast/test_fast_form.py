"""Making a fast form, and when it scores."""

import openvino as ov
import pytest

from punnet import PunnetError
from punnet.core.scored import write_card
from punnet.db.models import FAST
from punnet.platform.modelling import fast_form
from punnet.platform.modelling.speeding_up import plan_last_step
from punnet.scoring.runtime import read_card
from punnet.training.fast import check, int8
from tests.exact_models import cell_detector, colour_grader, fixed_detector, with_shortcuts
from tests.judged_project import ORDINARY, add_photos, call, draw_photos, judged_project, use

RIPENESS = ("unripe", "half", "ripe")


def scoring(project):
    return {name: model.id for name, model in project.models.scoring().items()}


def add_fast_form(project, folder):
    card = read_card(folder)
    card.made_from = {name: model.id for name, model in project.models.current().items()}
    write_card(card, folder)
    return project.models.add(folder, None, card.made_from["detector"], FAST, "").id


def test_a_fast_form_scores_only_with_its_own_models_and_while_its_shortcuts_say_no(tmp_path):
    project = judged_project(tmp_path)
    use(project, colour_grader(tmp_path / "ripeness", "ripeness", RIPENESS, (1, 2, 0)))
    project.policies.set_reach_only(False)
    full = scoring(project)
    rows = [[0, 0, 32, 32, 0.9, 0.95, 0, 0.05], [64, 0, 96, 32, 0.8, 0, 0, 1]]
    small = fixed_detector(tmp_path / "small", rows, 128)
    fast = full | {
        "detector": add_fast_form(project, with_shortcuts(small, ripeness=(RIPENESS, "unripe")))
    }
    assert (scoring(project), project.models.current()["detector"].id) == (fast, 1)

    # Both cells are red, which the grader calls ripe.
    photos = draw_photos(tmp_path / "new", [("clear", "clear")], 1)
    result = project.score(photos)
    assert (result.models, result.table["ripeness"].tolist()) == (fast, ["unripe", "ripe"])
    project.change_settings({"form": "full"})
    result = project.score(photos)
    assert (result.models, result.skipped, result.harvest) == (full, 0, 2)
    project.change_settings({"form": "fast"})

    project.change_settings({"gate.ripe": ["unripe"]})
    assert scoring(project) == full
    project.change_settings({"gate.ripe": ["half", "ripe"]})
    newer = use(project, colour_grader(tmp_path / "newer", "ripeness", RIPENESS, (2, 1, 0)))
    assert scoring(project) == full | {"ripeness": newer.id}
    project.models.roll_back("ripeness")
    assert scoring(project) == fast
    with pytest.raises(PunnetError, match="is a fast form of model 1"):
        project.models.use(fast["detector"])


def test_a_certificate_names_its_form_and_stands_only_for_that(tmp_path):
    project = judged_project(tmp_path, [ORDINARY] * 10, [ORDINARY] * 14)
    call(project)
    assert project.policies.certify(0.3).outcome == "certified"
    assert "It tested the full models" in project.policies.certificate()["small_print"][0]
    twin = cell_detector(tmp_path / "twin")
    with (twin / "model.bin").open("ab") as weights:  # which makes it another model
        weights.write(b"\0")
    small = add_fast_form(project, twin)
    assert "whose fast form now scores" in project.policies.certificate()["refusal"]
    project.change_settings({"form": "full"})
    assert project.policies.certificate()["refusal"] is None
    project.change_settings({"form": "fast"})
    assert project.policies.certify(0.3).outcome == "certified"
    named = f"It tested the fast form, and holds for detector model {small}"
    assert named in project.policies.certificate()["small_print"][0]


def test_a_cycle_keeps_time_for_its_last_step_only_where_that_can_be_done(tmp_path, monkeypatch):
    project = judged_project(tmp_path, [ORDINARY] * 8)
    add_photos(project, "train", [ORDINARY])

    def plan(minutes, only=(), steps=None, adapting=False):
        given = project.labels(), project.settings, only, minutes, steps or {}, adapting
        return plan_last_step(project.space, *given)

    with pytest.raises(PunnetError, match=r"takes 200 fruit .* there are 32"):
        project.train("fast-form")
    monkeypatch.setattr(fast_form, "MIN_FRUIT", 32)
    assert (plan(4), plan(30, steps={"detector": 5})) == (None, None)
    assert (plan(30).seconds, plan(2, ["fast-form"]).seconds) == (pytest.approx(810), 120)
    assert plan(10).seconds == plan(30, adapting=True).seconds == pytest.approx(31.2)
    project.sites.move("north", photo_ids=[9])
    assert "too few val fruit at north" in plan(30).no_small
    project.change_settings({"form": "full"})
    assert plan(30) is None


def test_a_small_detector_is_trained_and_scores_only_once_it_passes(tmp_path, monkeypatch):
    project = judged_project(tmp_path, [ORDINARY] * 8)
    add_photos(project, "train", [ORDINARY] * 2)
    monkeypatch.setattr(fast_form, "MIN_FRUIT", 1)
    monkeypatch.setattr(int8, "_TIMED_CALLS", 1)
    full = scoring(project)
    with monkeypatch.context() as patched:
        # The hand-built models have nothing to quantise, and are faster than any network.
        patched.setattr(int8, "quantize", lambda *_, **__: None)
        patched.setattr(fast_form, "MIN_SPEED_UP", 0)
        result = project.train("fast-form", steps={"fast-form": 2})
    small = project.models.all()[0]
    assert (result.models, result.problems, scoring(project)) == ([], [], full)
    assert (small.outcome, small.card.made_from, small.card.recipe["steps"]) == ("refused", full, 2)
    assert "but on val, AP changes by -" in small.why
    assert small.card.shortcuts["occlusion"].sure_from.keys() <= {"2"}

    monkeypatch.setattr(check, "MAX_LOSS", 1)
    monkeypatch.setattr(check, "MAX_SITE_LOSS", 1)
    monkeypatch.setattr(fast_form, "MIN_SPEED_UP", 0)
    chooser = fast_form.FormChooser(project.space, print)
    chooser.full.pop("occlusion")
    [outcome] = chooser.choose(small.folder, small.snapshot)
    assert scoring(project) == full | {"detector": outcome.model}
    graph = ov.Core().read_model(project.models.get(outcome.model).folder / "model.xml")
    assert sum(node.get_type_name() == "FakeQuantize" for node in graph.get_ops()) > 20
    assert project.upkeep.check().problems == []
