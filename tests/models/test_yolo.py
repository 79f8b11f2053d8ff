import os
import subprocess
import sys

import numpy as np
import openvino as ov
import pytest
import torch

from punnet.models.backbones import Backbone, from_pixels
from punnet.models.yolo import YoloLoss, build_yolo, save_yolo


@pytest.mark.parametrize("backbone", [None, "mobilenetv4_conv_small"])
def test_the_export_and_stock_ultralytics_agree_at_a_new_size(backbone, tmp_path):
    from ultralytics import YOLO

    torch.manual_seed(0)
    pixels = torch.randint(256, (1, 160, 64, 3), dtype=torch.uint8)
    network = build_yolo(backbone and Backbone(backbone, pretrained=False))
    for _ in range(3):  # Moves the norms' statistics, so that fusing them wrongly would show.
        network(from_pixels(pixels))
    save_yolo(network, 160, tmp_path)

    exported = ov.compile_model(tmp_path / "model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    [found] = exported(pixels.numpy())[0]
    assert found.shape == (20 * 8 + 10 * 4 + 5 * 2, 5)
    found[:, :4] = found[:, :4].clip(0, (64, 160, 64, 160))
    bgr = pixels[0].flip(2).numpy()
    [stock] = YOLO(tmp_path / "weights.pt").predict(bgr, conf=1e-6, max_det=5, device="cpu")
    assert len(stock.boxes) > 0
    for row in stock.boxes.data[:, :5].numpy():
        assert np.isclose(found, row, rtol=1e-3, atol=1e-6).all(axis=1).any()


def test_pictures_without_fruit_still_teach():
    network = build_yolo()
    loss = YoloLoss(network)(network(torch.rand(2, 3, 64, 64)), [np.zeros((0, 4))] * 2, [[], []])
    assert loss.requires_grad and 0 < loss.item() < np.inf


def test_a_box_teaches_as_far_as_it_is_sure():
    torch.manual_seed(0)
    network = build_yolo()
    raw, loss = network(torch.rand(2, 3, 64, 64)), YoloLoss(network)
    left, right, none = [0.0, 0, 0.4, 1], [0.6, 0, 1, 1], np.zeros((0, 4))
    alone = loss(raw, [none, np.array([right])], [[], [1]]).item()
    both = [none, np.array([left, right])]
    assert loss(raw, both, [[], [0, 1]]).item() == pytest.approx(alone)
    assert loss(raw, both, [[], [1, 1]]).item() != pytest.approx(alone)


def test_ultralytics_is_kept_quiet_and_leaves_the_process_alone():
    check = """
import os
import punnet.models.ultralytics_setup
from PIL import Image
from ultralytics import utils
assert not utils.ONLINE and not utils.AUTOINSTALL
assert "OMP_NUM_THREADS" not in os.environ and os.environ["OMP_WAIT_POLICY"] == "PASSIVE"
assert Image.open.__module__ == "PIL.Image"
"""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "YOLO_"))}
    subprocess.run([sys.executable, "-c", check], env=env, check=True)
