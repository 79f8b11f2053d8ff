"""YOLO11n, as Ultralytics builds it or with its neck and head on a pretrained backbone."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

import punnet.models.ultralytics_setup  # noqa: F401

# isort: split
from ultralytics.nn.modules import Detect
from ultralytics.nn.tasks import DetectionModel, parse_model, torch_safe_load
from ultralytics.utils import DEFAULT_CFG
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.torch_utils import initialize_weights

from punnet.core.boxes import Boxes
from punnet.core.errors import PunnetError
from punnet.models.backbones import Backbone, from_pixels
from punnet.models.export import WEIGHTS_FILE, export_openvino, noise

YOLO11N = "yolo11n"
STATE_FILE = "state.pt"

_COCO_CLASSES = 80
_COCO_FRUIT = ("apple", "orange")

Yolo = Any  # a DetectionModel, whose attributes Ultralytics sets at run time


class DeployedYolo(nn.Module):
    """(1, H, W, 3) uint8 RGB to (1, A, 5): xyxy in input pixels and confidence, before NMS."""

    def __init__(self, network: Yolo) -> None:
        super().__init__()
        network = copy.deepcopy(network).eval()
        network.end2end = False
        network.fuse(verbose=False)
        # In a tensor, the strides' values would be hidden from the export.
        strides = network.model[-1].stride.tolist()
        network.set_head_attr(
            export=True, dynamic=True, xyxy=True, format="openvino", stride=strides
        )
        # Only the layers are registered, since the whole would move its strides to the device.
        self.layers, self._predict = network.model, network.predict

    def forward(self, pixels: Tensor) -> Tensor:
        found = self._predict(from_pixels(pixels)).transpose(1, 2)
        return torch.cat([found[..., :4], found[..., 4:].amax(2, keepdim=True)], 2)


class _SoftAssigner(nn.Module):
    """Ultralytics' assigner, with each box's targets scaled by its (B, N) `sureness`."""

    def __init__(self, assigner: nn.Module) -> None:
        super().__init__()
        self.assigner, self.sureness = assigner, torch.ones(0, 0)

    def forward(self, *given: Tensor, **named: Any) -> tuple[Tensor, ...]:
        labels, boxes, scores, on_fruit, box = self.assigner(*given, **named)
        if self.sureness.numel():
            scores = scores * self.sureness.gather(1, box)[..., None]
        return labels, boxes, scores, on_fruit, box


class YoloLoss:
    """Ultralytics' detection loss with its default gains, per picture and in float32."""

    def __init__(self, network: Yolo) -> None:
        network.args = DEFAULT_CFG
        self._criterion = network.init_criterion()
        self._criterion.assigner = _SoftAssigner(self._criterion.assigner)
        del network.args

    def __call__(
        self, raw: dict[str, Any], boxes: Sequence[Boxes], sureness: Sequence[ArrayLike]
    ) -> Tensor:
        """`boxes` holds each picture's (N, 4) xyxy as shares of its width and height.

        A box's `sureness` scales both the confidence asked for and the weight of its edges.
        """
        device = raw["boxes"].device
        rows = [torch.tensor(own, dtype=torch.float32) for own in sureness]
        self._criterion.assigner.sureness = pad_sequence(rows, batch_first=True).to(device)
        picture = np.repeat(np.arange(len(boxes)), [len(xyxy) for xyxy in boxes])
        xywh = xyxy2xywh(np.concatenate(boxes))
        targets = {"batch_idx": picture, "cls": np.zeros(len(picture)), "bboxes": xywh}
        losses, _ = self._criterion(
            {**raw, "boxes": raw["boxes"].float(), "scores": raw["scores"].float()},
            {k: torch.tensor(v, dtype=torch.float32, device=device) for k, v in targets.items()},
        )
        total: Tensor = losses.sum() / len(boxes)
        return total


def build_yolo(backbone: Backbone | None = None, score_width: int = 64) -> Yolo:
    """A one-class YOLO11n with random weights; `backbone` takes the place of layers 0 to 7.

    `score_width` is that of the branch that scores classes: 64, but 80 in COCO's weights.
    """
    # Ultralytics widens that branch to the number of classes, so the last layers are cut after.
    network: Yolo = DetectionModel(f"{YOLO11N}.yaml", nc=score_width, verbose=False)
    if backbone is not None:
        _swap_in(network, backbone)
    head = network.model[-1]
    for branch in head.cv3:
        branch[-1] = nn.Conv2d(score_width, 1, 1)
    head.nc, head.no, head.stride = 1, 1 + 4 * head.reg_max, network.stride
    head.bias_init()
    network.names, network.yaml["nc"] = {0: "fruit"}, 1
    return network


def _swap_in(network: Yolo, backbone: Backbone) -> None:
    fine, middle, coarse = backbone.channels
    # The neck reads layers 4, 6 and 8 onwards, so identities keep the numbering as it was.
    layers = network.yaml["backbone"]
    layers[:8] = [[-1, 1, "nn.Identity", []] for _ in range(8)]
    layers[4] = [0, 1, "Index", [fine, 0]]
    layers[6] = [0, 1, "Index", [middle, 1]]
    layers[7] = [0, 1, "Index", [coarse, 2]]
    layers[8] = [-1, 1, "Conv", [1024, 1, 1]]
    network.model, network.save = parse_model(copy.deepcopy(network.yaml), ch=3, verbose=False)
    initialize_weights(network)
    vars(backbone).update(i=0, f=-1, type="Backbone")  # how Ultralytics wires a layer
    network.model[0] = backbone


def score_layers(network: Yolo) -> list[nn.Module]:
    """The layers that give the confidence, one for each stride."""
    return [branch[-1] for branch in network.model[-1].cv3]


def read_yolo(file: Path) -> tuple[Yolo, int]:
    """The detector in an Ultralytics file, and the size it was trained at. Runs no pickled code."""
    if not file.is_file():
        raise PunnetError(f"There are no YOLO weights at {file}. Give the path of a .pt file.")
    remedy = "Give the .pt file of an Ultralytics detection model, such as best.pt."
    try:
        # Its search for the file drops apostrophes from the path, then looks on the network.
        with patch("ultralytics.utils.downloads.attempt_download_asset", str):
            checkpoint, _ = torch_safe_load(file.resolve(), safe_only=True)
    except Exception as error:  # Unpickling a stranger's file can raise nearly anything.
        raise PunnetError(
            f"{file} is damaged, or holds more than Ultralytics' own layers. {remedy}"
        ) from error
    network = checkpoint.get("ema") or checkpoint.get("model")
    layers: Any = network.model if isinstance(network, DetectionModel) else [None]
    if type(layers[-1]) is not Detect:
        raise PunnetError(f"{file.name} is not a YOLO box detector. {remedy}")
    size = (checkpoint.get("train_args") or {}).get("imgsz", 640)
    return network.float().eval(), size if isinstance(size, int) else max(size)


def yolo11n_from(file: Path) -> Yolo:
    """A one-class YOLO11n that starts from all of the YOLO11n in `file`, whatever its classes.

    Its one score starts as the mean of the given classes' scores, or of COCO's round fruit.
    """
    given = read_yolo(file)[0]
    state, names = given.state_dict(), list(given.names.values())
    is_coco = len(names) == _COCO_CLASSES and set(_COCO_FRUIT) <= set(names)
    rows = [names.index(name) for name in _COCO_FRUIT] if is_coco else slice(None)
    for name, layer in given.named_modules():
        if layer in score_layers(given):
            for key in f"{name}.weight", f"{name}.bias":
                state[key] = state[key][rows].mean(0, keepdim=True)
    try:
        return yolo_holding(state)
    except (KeyError, RuntimeError) as error:
        raise PunnetError(
            f"{file.name} is not a YOLO11n that can be trained further. Set yolo_weights in"
            " [training] to the weights of one."
        ) from error


def yolo_holding(state: dict[str, Tensor], backbone: Backbone | None = None) -> Yolo:
    """The one-class network with these tensors."""
    network = build_yolo(backbone, state["model.23.cv3.0.2.weight"].shape[1])
    network.load_state_dict(state)
    return network


def save_yolo(network: Yolo, size: int, folder: Path) -> None:
    """Write the exported model, `weights.pt` for Ultralytics, and the bare tensors.

    Training goes on from the bare tensors, since reading those runs no code.
    """
    example = noise(1, 96, 128, 3)
    export_openvino(DeployedYolo(network), example, (1, -1, -1, 3), folder)
    checkpoint = {"model": network.eval(), "train_args": {"task": "detect", "imgsz": size}}
    torch.save(checkpoint, folder / WEIGHTS_FILE)
    torch.save(network.state_dict(), folder / STATE_FILE)


def trainable_yolo(folder: Path, architecture: str) -> Yolo:
    """The one-class network of a model folder: "yolo11n", or "yolo11n+" and its backbone."""
    backbone = architecture.partition("+")[2]
    state = torch.load(folder / STATE_FILE, weights_only=True)
    return yolo_holding(state, Backbone(backbone, pretrained=False) if backbone else None)


def load_yolo(folder: Path, architecture: str) -> Yolo:
    """The network that was exported, which for a user's own weights has their classes."""
    if "+" in architecture:  # Reading runs no code, and a backbone is not among Ultralytics' own.
        return trainable_yolo(folder, architecture)
    return read_yolo(folder / WEIGHTS_FILE)[0]
