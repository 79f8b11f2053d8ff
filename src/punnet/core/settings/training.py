"""The `[training]` table of `punnet.toml`."""

from typing import Annotated, Literal

from pydantic import Field

from punnet.core.schema import Section
from punnet.core.settings.deim import DeimRecipe
from punnet.core.settings.descent import GraderDescent, YoloDescent

YOLO11N_WEIGHTS = "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n.pt"

Attention = Literal["egsa", "se", "cbam", "none"]
Loss = Literal["weighted-ce", "ce", "focal"]
Cost = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Recipe(Section):
    """How models are trained. A size left out is chosen from the labels or the attribute.

    `costs` multiplies the class weights of RGHD equation 5, by attribute and level id.
    `hidden_shares` are where each occlusion level after the first starts, for pasted examples.
    """

    detector: Literal["auto", "yolo11n", "yolo11n-backbone", "quick", "deim-cmfnet"] = "auto"
    yolo_weights: str = YOLO11N_WEIGHTS
    detector_backbone: str = "mobilenetv3_large_100"
    detector_size: int | None = Field(default=None, ge=64, le=2048, multiple_of=32)
    backbone: str = "mobilenetv3_large_100"
    attention: Attention = "egsa"
    loss: Loss = "weighted-ce"
    crop_size: int | None = Field(default=None, ge=64, le=512, multiple_of=32)
    grader_steps: int | None = Field(default=None, ge=1)
    costs: dict[str, dict[str, Cost]] = Field(default_factory=dict)
    hidden_shares: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = (0.05, 0.30)
    pretrained: bool = True
    learn_from_pool: bool = True
    yolo: YoloDescent = YoloDescent()
    graders: GraderDescent = GraderDescent()
    deim: DeimRecipe = DeimRecipe()
