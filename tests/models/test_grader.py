from functools import partial

import numpy as np
import openvino as ov
import pytest
import torch

from punnet.core.errors import PunnetError
from punnet.core.scored import ModelCard, write_card
from punnet.models import export
from punnet.models.backbones import Backbone
from punnet.models.grader import Grader, load_grader, save_grader


@pytest.mark.parametrize("name", ["shufflenet_v2_x1_0", "resnet18", "mobilenetv3_small_100"])
def test_trained_loaded_and_exported_graders_agree(name, tmp_path):
    torch.manual_seed(0)
    crops = torch.randint(256, (5, 64, 64, 3), dtype=torch.uint8)
    grader = Grader(Backbone(name, pretrained=False), 3)
    grader(crops)[:, 0].sum().backward()
    assert grader.attention.mix.weight.grad.abs().sum() > 0
    grader.temperature.fill_(0.05)
    save_grader(grader, 64, tmp_path)
    fields = {"component": "occlusion", "seed": 0, "starting_weights": "random"}
    write_card(
        ModelCard(architecture=name, input_size=64, levels=["a", "b", "c"], **fields), tmp_path
    )

    expected = grader(crops).detach().numpy()
    exported = ov.compile_model(tmp_path / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    np.testing.assert_allclose(expected.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(exported(crops.numpy())[0], expected, atol=1e-3)
    np.testing.assert_allclose(load_grader(tmp_path)(crops).detach(), expected, atol=1e-6)


def test_a_graph_that_answers_differently_is_refused(tmp_path, monkeypatch):
    right, other = (torch.nn.Linear(4, 2) for _ in range(2))
    monkeypatch.setattr(export, "to_graph", partial(lambda to, _, x: to(other, x), export.to_graph))
    with pytest.raises(PunnetError, match="answers differently"):
        export.export_openvino(right, torch.ones(2, 4), (-1, 4), tmp_path)


def test_a_transformer_is_refused_as_a_backbone():
    with pytest.raises(PunnetError, match="convolutional"):
        Backbone("test_vit", pretrained=False)
