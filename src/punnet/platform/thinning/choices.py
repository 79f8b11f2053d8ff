"""What people chose for a fruit in a thinning plan."""

from typing import Literal, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from punnet.core.edits import RowId


class Choice(BaseModel, frozen=True, extra="forbid"):
    """About a `fruit`, or a `prediction` that is not a fruit yet.

    "remove" takes true or false. "cluster" takes any name, and a photo's fruit that share one are
    a cluster. None hands the fruit back to the plan.
    """

    fruit: RowId | None = None
    prediction: RowId | None = None
    aspect: Literal["remove", "cluster"] = "remove"
    value: StrictBool | str | None = Field(default=None, union_mode="left_to_right")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.fruit is None and self.prediction is None:
            raise ValueError("name a fruit or a prediction")
        named = isinstance(self.value, str) and len(self.value) <= 64
        fits = named if self.aspect == "cluster" else isinstance(self.value, bool)
        if not (fits or self.value is None):
            raise ValueError("remove takes true or false, and cluster a short name")
        return self
