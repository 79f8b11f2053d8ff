import math

import pytest
import torch

from punnet.core.errors import PunnetError
from punnet.core.settings.training import Recipe
from punnet.models.attention import attention_module
from punnet.training import ablations
from punnet.training.graders.train import grade_loss
from tests.projects import box_photo, scene_project, write_scenes


def test_the_three_losses_worked_by_hand():
    logits, grades = torch.tensor([[0.8, 0.2], [0.5, 0.5]]).log(), torch.tensor([0, 1])
    first, second = -math.log(0.8), -math.log(0.5)
    for weights, gamma, expected in (
        ((1.0, 1.0), 0, (first + second) / 2),
        ((0.5, 1.5), 0, (0.5 * first + 1.5 * second) / 2),
        ((1.0, 1.0), 2, (0.04 * first + 0.25 * second) / 2),
    ):
        assert grade_loss(logits, grades, torch.tensor(weights), gamma) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["none", "se", "cbam", "egsa"])
def test_every_attention_starts_about_as_open(kind):
    torch.manual_seed(0)
    features = torch.rand(4, 24, 8, 8)
    assert attention_module(kind, 24)(features).mean().item() == pytest.approx(0.5, abs=0.1)


def test_the_study_holds_every_row_of_tables_4_to_7():
    paper = "shufflenet_v2_x1_0"
    variants = ablations.GRADER_STUDY.variants(Recipe(backbone=paper)).values()
    assert len(variants) == 10
    assert len({one.backbone for one in variants}) == 4
    assert {(one.attention, one.loss) for one in variants if one.backbone == paper} == {
        *((attention, "ce") for attention in ("none", "se", "cbam", "egsa")),
        *(("none", "weighted-ce"), ("none", "focal"), ("egsa", "weighted-ce")),
    }


def test_a_study_is_tabulated_resumes_and_puts_no_model_in_use(tmp_path, monkeypatch):
    small = '[training]\nbackbone = "mobilenetv4_conv_small"\ncrop_size = 64\ngrader_steps = 2'
    project = scene_project(tmp_path, 3, graded=["occlusion"], settings=small)
    with pytest.raises(PunnetError, match="val split has no labelled fruit"):
        project.ablate("graders")
    [fruit] = write_scenes(tmp_path / "val", [9]).values()
    project.import_(tmp_path / "val", split="val")
    box_photo(project, 4, fruit, ["occlusion"])
    study, name = ablations.GRADER_STUDY, "mobilenetv4_conv_small, cbam, ce"
    one = ablations.Study("occlusion", lambda r: {name: study.variants(r)[name]}, study.measure)
    monkeypatch.setattr(ablations, "GRADER_STUDY", one)

    [row] = project.ablate("graders").to_dict("records")
    stages = []
    [again] = project.ablate("graders", on_progress=stages.append).to_dict("records")

    assert (row["variant"], row["steps"], row["pretrained"]) == (name, 2, True)
    assert row["macro_f1_low"] <= row["macro_f1"] == again["macro_f1"] <= row["macro_f1_high"]
    assert stages == []
    assert project.models.all() == []
