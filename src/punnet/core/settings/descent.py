"""The keys that choose a network's optimiser, in `[training.yolo]`, `.graders` and `.deim`."""

from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from punnet.core.schema import Section

Method = Literal["adamw", "muon", "sgd"]


class Descent(Section):
    """What is left out comes from the `preset`, or else is chosen to suit the network.

    `rate` is the peak learning rate, `momentum` is SGD's, and `passes` are over the labels.
    `clip` is the longest that a step's gradient may be, or 0 for no limit.
    """

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}

    optimiser: Method | None = None
    rate: float | None = Field(default=None, gt=0, le=1)
    weight_decay: float | None = Field(default=None, ge=0, le=1)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    clip: float = Field(default=10, ge=0, allow_inf_nan=False)
    batch: int | None = Field(default=None, ge=2, le=256)
    passes: int | None = Field(default=None, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return cls.PRESETS.get(str(given.get("preset")), {}) | given
        return given


class YoloDescent(Descent):
    # Table 2 of the RGHD paper. It trained with Ultralytics, which clips at 10 as we do.
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {"optimiser": "sgd", "rate": 0.01, "weight_decay": 5e-4, "momentum": 0.937}
        | {"batch": 16, "passes": 200}
    }

    preset: Literal["standard", "paper"] = "standard"


class GraderDescent(Descent):
    # Table 2 of the RGHD paper, which names no clipping.
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {"optimiser": "adamw", "rate": 5e-4, "weight_decay": 0.01, "clip": 0}
        | {"batch": 16, "passes": 100}
    }

    preset: Literal["standard", "paper"] = "standard"
