from pathlib import Path

import pytest
import torch

from punnet.core.errors import PunnetError
from punnet.models.backbones import Backbone
from punnet.models.weights import fetch
from punnet.models.yolo import DetectionModel, build_yolo, trainable_yolo, yolo11n_from
from punnet.platform.workspace.presets import preset_settings
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.training.detectors.adopt import adopt_yolo_weights

SETTINGS = preset_settings("tomato")


def ultralytics_file(path, config, classes):
    """Saved as Ultralytics' trainer does: half precision, with its arguments."""
    network = DetectionModel(config, nc=classes, verbose=False)
    if classes == 80:
        network.names |= {47: "apple", 49: "orange"}
    for scores in network.model[-1].cv3:
        scores[-1].bias.data[-1] = 5  # Only the last class is ever sure.
    torch.save({"model": network.half(), "train_args": {"imgsz": 400}}, path)
    return network.float()


@pytest.mark.parametrize(
    ("config", "kind"), [("yolo11n.yaml", "yolo11n"), ("yolo26n.yaml", "yolo")]
)
def test_every_class_of_adopted_weights_counts_as_fruit(config, kind, tmp_path):
    ultralytics_file(tmp_path / "best.pt", config, 3)
    adopt_yolo_weights(tmp_path / "best.pt", tmp_path / "model", SETTINGS)
    card = read_card(tmp_path / "model")
    assert (card.architecture, card.input_size) == (kind, 416)
    found = openvino_runtime()(tmp_path / "model", None)(torch.zeros(1, 64, 64, 3).byte().numpy())
    assert found.shape == (1, 84, 5)
    assert found[..., 4].min() > 0.9


def test_downloaded_weights_of_80_classes_start_a_one_class_network(tmp_path, weights_server):
    given = ultralytics_file(tmp_path / "coco.pt", "yolo11n.yaml", 80)
    file = fetch(f"{weights_server}/coco.pt")
    (tmp_path / "coco.pt").unlink()
    assert fetch(f"{weights_server}/coco.pt") == file
    network = yolo11n_from(file)
    assert network.model[-1].nc == 1
    own = network.state_dict()
    changed = [key for key, old in given.state_dict().items() if not torch.equal(old, own[key])]
    scores = [f"model.23.cv3.{level}.2.{part}" for level in range(3) for part in ("weight", "bias")]
    assert changed == scores
    for key in scores:
        assert torch.equal(own[key][0], given.state_dict()[key][[47, 49]].mean(0))

    torch.save(own, tmp_path / "state.pt")
    assert trainable_yolo(tmp_path, "yolo11n").state_dict().keys() == own.keys()


def test_weights_are_read_from_a_path_with_an_apostrophe(tmp_path):
    (tmp_path / "O'Brien").mkdir()
    given = ultralytics_file(tmp_path / "O'Brien" / "best.pt", "yolo11n.yaml", 1)
    # Ultralytics would read this one in its place.
    (tmp_path / "OBrien").mkdir()
    ultralytics_file(tmp_path / "OBrien" / "best.pt", "yolo11n.yaml", 1)
    network = yolo11n_from(tmp_path / "O'Brien" / "best.pt")
    assert torch.equal(network.model[5].conv.weight, given.model[5].conv.weight)


def test_punnet_s_own_weights_are_adopted_without_their_folder(tmp_path):
    network = build_yolo(Backbone("mobilenetv3_small_100", pretrained=False))
    torch.save({"model": network.eval(), "train_args": {"imgsz": 320}}, tmp_path / "weights.pt")
    adopt_yolo_weights(tmp_path / "weights.pt", tmp_path / "model", SETTINGS)
    card = read_card(tmp_path / "model")
    assert (card.architecture, card.input_size) == ("yolo11n+mobilenetv3_small_100", 320)
    adopted = trainable_yolo(tmp_path / "model", card.architecture).state_dict()
    assert all(torch.equal(adopted[key], own) for key, own in network.state_dict().items())

    network.extra = Touches(tmp_path / "ran")
    torch.save({"model": network}, tmp_path / "weights.pt")
    with pytest.raises(PunnetError, match="more than Ultralytics' own layers"):
        adopt_yolo_weights(tmp_path / "weights.pt", tmp_path / "other", SETTINGS)
    assert not (tmp_path / "ran").exists()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_code_in_a_file_is_not_run(tmp_path):
    torch.save({"model": Touches(tmp_path / "ran")}, tmp_path / "best.pt")
    with pytest.raises(PunnetError, match="more than Ultralytics' own layers"):
        adopt_yolo_weights(tmp_path / "best.pt", tmp_path / "model", SETTINGS)
    assert [path.name for path in tmp_path.iterdir()] == ["best.pt"]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda _: None, "no YOLO weights"),
        (lambda path: path.write_text("hello"), "damaged"),
        (lambda path: torch.save({"weight": torch.ones(1)}, path), "not a YOLO box detector"),
        (lambda path: torch.save({"temperature": torch.ones(1)}, path), "holds a grader"),
        (lambda path: torch.save({"projection": torch.ones(1)}, path), "not a detector that"),
    ],
)
def test_other_files_are_explained(write, message, tmp_path):
    write(tmp_path / "best.pt")
    with pytest.raises(PunnetError, match=message):
        adopt_yolo_weights(tmp_path / "best.pt", tmp_path / "model", SETTINGS)
