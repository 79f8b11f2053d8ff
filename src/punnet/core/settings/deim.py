"""The `[training.deim]` table of `punnet.toml`."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from punnet.core.schema import Section
from punnet.core.settings.descent import Descent

DEIM_CMFNET = "deim-cmfnet"

_PRESETS: dict[str, dict[str, Any]] = {
    "light": {"mona_width": 64},
    # Table 2 of the cherry paper, and DEIM's own settings where that is silent.
    "paper": {
        "optimiser": "sgd",
        "rate": 0.001,
        "clip": 0.1,
        "batch": 32,
        "passes": 200,
        "size": 640,
        "queries": 300,
        "denoising": 100,
        "mixup": True,
        "dense_head": False,
    },
}


class DeimParts(Section):
    """The paper's replacements in D-FINE-N. With none of them, it is plain DEIM.

    Mona and SEFN lie inside MSFE, which is there when any of the last three switches is on.
    """

    dilated_reparam: bool = True
    dyt: bool = True
    cglu: bool = True
    ssfusion: bool = True
    mona: bool = True
    sefn: bool = True
    mona_width: int = Field(default=232, ge=8, le=512)


class DeimRecipe(DeimParts, Descent):
    """Which parts DEIM-CMFNet has, and how it is trained. A `preset` fills in what is left out.

    `weights` is a Hugging Face name or a folder. `queries` and `denoising` count for training
    alone. `size`, `optimiser` and `rate`, left out, are chosen to suit the labels and the start.
    """

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = _PRESETS

    preset: Literal["standard", "light", "paper"] = "standard"
    weights: str = "ustc-community/dfine-nano-coco"
    batch: int = Field(default=6, ge=2, le=256)
    passes: int = Field(default=500, ge=1)
    size: int | None = Field(default=None, ge=64, le=2048, multiple_of=32)
    queries: int = Field(default=40, ge=10, le=300)
    denoising: int = Field(default=10, ge=0, le=300)
    dense_o2o: bool = True
    mixup: bool = False
    dense_head: bool = True

    @property
    def parts(self) -> DeimParts:
        return DeimParts(**{name: getattr(self, name) for name in DeimParts.model_fields})
