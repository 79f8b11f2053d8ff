"""A few seconds' proof that this installation can export a model and score with it."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from punnet.core.errors import PunnetError
from punnet.core.files import scratch_folder
from punnet.core.images import encode_jpeg
from punnet.core.scored import CARD_FILE, ModelCard
from punnet.core.settings import Detection
from punnet.models.export import export_openvino
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.scorer import Scorer

_SIDE = 32
_BOXES = np.array([[0.0, 0, 32, 64], [32, 0, 64, 64]])
_REMEDY = "Install Punnet again in a new environment."


class _TinyGrader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 3, 3), nn.BatchNorm2d(3), nn.SiLU())
        nn.init.dirac_(self.layers.get_parameter("0.weight"))

    def forward(self, crops: Tensor) -> Tensor:
        maps: Tensor = self.layers(crops.permute(0, 3, 1, 2).float() / 64)
        return maps.mean((2, 3)).softmax(1)


def export_and_score() -> None:
    """Export a tiny grader and grade a photo with it. Raises PunnetError unless torch agrees."""
    grader, picture = _TinyGrader(), np.zeros((64, 64, 3), np.uint8)
    picture[:, :32, 0] = picture[:, 32:, 1] = 220
    card = ModelCard(
        component="colour",
        architecture="tiny",
        input_size=_SIDE,
        levels=("red", "green", "blue"),
        seed=0,
        starting_weights="none",
    )
    with scratch_folder(Path(tempfile.gettempdir())) as folder:
        photo = folder / "photo.jpg"
        try:
            photo.write_bytes(encode_jpeg(picture))
            (folder / CARD_FILE).write_text(card.model_dump_json(), encoding="utf-8")
            crops = torch.from_numpy(OpenPhoto(photo).crops(_BOXES, _SIDE))
            export_openvino(grader, crops, (-1, _SIDE, _SIDE, 3), folder)
            found = Scorer({"colour": folder}, Detection()).grade(photo, _BOXES)["colour"]
        except Exception as error:  # Finding a broken library is the purpose.
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise PunnetError(f"A model can't be exported and run: {cause}. {_REMEDY}") from error
    if not np.allclose(found.probabilities, grader(crops).detach().numpy(), atol=0.03):
        raise PunnetError(f"An exported model's answers differ from torch's. {_REMEDY}")
