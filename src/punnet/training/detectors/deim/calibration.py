"""Makes DEIM-CMFNet's scores probabilities, which leaves the order of its boxes as it was.

MAL barely pushes low scores down. Raw, many empty queries would pass the project's confidence
threshold, and every ripeness would look doubtful.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import nms

from punnet.core.errors import BadPhoto
from punnet.core.labelled import LabelledPhoto
from punnet.models.backbones import from_pixels
from punnet.models.deim.network import DeimCmfNet, fruit_or_not
from punnet.training.detectors.deim.matching import corners
from punnet.training.detectors.deim.pictures import padded
from punnet.training.evaluation.metrics import Matches
from punnet.training.graders.calibration import fit_calibration
from punnet.training.samples.mosaics import Picture, load_picture

_MAX_PHOTOS = 24
_BOXES_PER_PHOTO = 100
_NMS_IOU = 0.7


def calibrate_deim(
    network: DeimCmfNet, photos: Sequence[LabelledPhoto], levels: Sequence[str], size: int
) -> None:
    """Fit the network's two calibrations on some of the complete `photos`."""
    rows = []
    for index in np.random.default_rng(0).permutation(len(photos))[:_MAX_PHOTOS]:
        with suppress(BadPhoto):
            rows.append(_outcomes(network, padded(load_picture(photos[index], size, levels), size)))
    if not rows:
        return
    logits, true = map(torch.cat, zip(*rows, strict=True))
    network.sureness.set(*fit_calibration(fruit_or_not(logits), (true >= 0).long(), (1, 1)))
    if (graded := (true >= 0) & (true < len(levels))).any():
        network.ripeness.set(*fit_calibration(logits[graded], true[graded], [1] * len(levels)))


@torch.no_grad()
def _outcomes(network: DeimCmfNet, picture: Picture) -> tuple[Tensor, Tensor]:
    """The (N, K) logits of the boxes that scoring would keep, and their fruit's class, or -1."""
    [logits], [boxes] = network(from_pixels(torch.from_numpy(picture.pixels[None])))
    xyxy, sure = corners(boxes) * len(picture.pixels), logits.logsumexp(1)
    kept = nms(xyxy, sure, _NMS_IOU)[: max(_BOXES_PER_PHOTO, 2 * len(picture.xyxy))]
    matches = Matches.of([xyxy[kept].numpy()], [sure[kept].numpy()], [picture.xyxy])
    true = np.append(picture.classes, -1)[matches.fruit[0]]
    return logits[kept[matches.index]], torch.from_numpy(true)
