"""The check that lets INT8 in, on models whose answers are known."""

import openvino as ov
import pytest
import torch
from PIL import Image

from punnet import PunnetError
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.scored import ModelCard, write_card
from punnet.core.settings.gate import Policy
from punnet.decision.harvest.gate import HarvestGate
from punnet.models.export import export_openvino
from punnet.platform.modelling import int8 as quantizing
from punnet.scoring.runtime import read_card
from punnet.training import int8 as copying
from punnet.training.evaluation import int8_agreement as precision
from punnet.training.evaluation.int8_agreement import PrecisionCheck, agreement, run_pass
from tests.exact_models import cell_detector, colour_grader, fixed_detector
from tests.projects import box_photo, scene_project, write_scenes
from tests.training.evaluation.test_evaluation import LEVELS, SETTINGS

REACH_ONLY = SETTINGS.model_copy(
    update={"gate": SETTINGS.gate.model_copy(update={"reach_only": True})}
)
GATE = HarvestGate(REACH_ONLY, Policy(max_occlusion="0", max_overlap=1))


def test_changed_decisions_lost_fruit_and_unsafe_acceptances_are_counted(tmp_path):
    image = Image.new("RGB", (256, 32))
    cells = [(32 * cell, 0, 32 * cell + 32, 32) for cell in range(4)]
    for box, colour in zip(cells, ("red", "red", "lime", "blue"), strict=True):
        image.paste(colour, box)
    image.save(tmp_path / "a.png")
    fruit = tuple(LabelledFruit(b, {"occlusion": g}) for b, g in zip(cells, "0022", strict=True))
    photos = [LabelledPhoto(tmp_path / "a.png", "a", 256, 32, fruit, complete=True)]
    sound = {
        "detector": fixed_detector(tmp_path / "all", [[*box, 0.9] for box in cells], 256),
        "occlusion": colour_grader(tmp_path / "rgb", "occlusion", LEVELS),
    }
    exact = run_pass(sound, photos, GATE, exact=True)

    def against(**changed):
        return agreement(run_pass(sound | changed, photos, GATE, exact=True), exact)

    assert against() == PrecisionCheck(fruit=4, equal=1, ap_loss=0, more_unsafe=0)
    assert against().holds
    swapped = against(occlusion=colour_grader(tmp_path / "grb", "occlusion", LEVELS, (1, 0, 2)))
    assert swapped == PrecisionCheck(fruit=4, equal=0.25, ap_loss=0, more_unsafe=1)
    blind = against(detector=cell_detector(tmp_path / "red", 0, 256))
    assert (blind.equal, blind.ap_loss) == (1, pytest.approx(0.5, abs=0.01))
    assert not swapped.holds
    assert not blind.holds


class SmallGrader(torch.nn.Sequential):
    def __init__(self):
        super().__init__(*(torch.nn.Conv2d(*ends, 3) for ends in ((3, 16), (16, 16), (16, 3))))

    def forward(self, crops):
        return super().forward(crops.permute(0, 3, 1, 2) / 255).mean((2, 3)).softmax(1)


def test_a_copy_is_used_only_once_it_passes_and_can_be_rolled_back(tmp_path, monkeypatch):
    torch.manual_seed(0)
    project = scene_project(tmp_path, 1, graded=["occlusion"])
    [fruit] = write_scenes(tmp_path / "val", [9]).values()
    project.import_(tmp_path / "val", split="val")
    box_photo(project, 2, fruit, ["occlusion"])
    grader = tmp_path / "grader"
    export_openvino(SmallGrader(), torch.zeros(2, 32, 32, 3).byte(), (-1, 32, 32, 3), grader)
    named = {"component": "occlusion", "architecture": "small", "starting_weights": "random"}
    write_card(ModelCard(input_size=32, levels=LEVELS, seed=0, **named), grader)
    detector = cell_detector(tmp_path / "detector")
    # Marked as a copy of itself, so that only the grader is tried.
    write_card(read_card(detector).model_copy(update={"recipe": {"int8_of": 1}}), detector)
    for folder in detector, grader:
        project.models.add(folder, None, None, "promoted", "")

    with pytest.raises(PunnetError, match="takes 200 fruit"):
        project.quantize()
    monkeypatch.setattr(quantizing, "MIN_FRUIT", 1)
    monkeypatch.setattr(quantizing, "MIN_SPEED_UP", 0)
    monkeypatch.setattr(copying, "_TIMED_CALLS", 1)
    with monkeypatch.context() as strict:
        strict.setattr(precision, "MIN_EQUAL", 1.01)
        assert [outcome.model for outcome in project.quantize()] == [None, None]
    assert [outcome.model for outcome in project.quantize()] == [None, 3]

    graph = ov.Core().read_model(project.models.current()["occlusion"].folder / "model.xml")
    assert sum(node.get_type_name() == "FakeQuantize" for node in graph.get_ops()) == 1
    assert project.upkeep.check().problems == []
    assert project.models.roll_back("occlusion").id == 2
