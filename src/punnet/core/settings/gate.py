"""The `[gate]` table of `punnet.toml`."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator

from punnet.core.errors import PunnetError
from punnet.core.schema import Section, Share

CERTIFIED = "certified"

# Above 0, or a fruit that is known to fail would pass.
Likelihood = Annotated[float, Field(gt=0, le=1)]


class Policy(Section):
    """The highest occlusion and overlap levels, counted from 0, that are safe to reach.

    The paper's rule goes by each grader's likeliest level. With `min_clear`, the probability that
    occlusion is at most `max_occlusion` must reach it instead, and with `min_ripe`, that of the
    ripe levels. `iou_below` and `min_scale` stand in for `max_overlap` and the project's own.
    """

    max_occlusion: int = Field(ge=0)
    max_overlap: int = Field(default=1, ge=0, le=2)
    min_clear: Likelihood | None = None
    min_ripe: Likelihood | None = None
    iou_below: Likelihood | None = None
    min_scale: Share | None = None
    min_confidence: Share = 0

    def changed(self, thresholds: Mapping[str, object]) -> Self:
        """A copy with these thresholds, where an empty text clears one."""
        given = {key: None if value == "" else value for key, value in thresholds.items()}
        try:
            return self.model_validate(self.model_dump() | given)
        except ValidationError as error:
            first, known = error.errors()[0], ", ".join(type(self).model_fields)
            raise PunnetError(f"{first['loc'][0]}: {first['msg']}. A policy has {known}.") from None


PUBLISHED_POLICIES = {
    "safety-first": Policy(max_occlusion=0, max_overlap=1),
    "efficiency-first": Policy(max_occlusion=1, max_overlap=1),
}

# The paper has no record of real picks, so it calls a fruit low-risk if its labels pass this.
PROXY = PUBLISHED_POLICIES["efficiency-first"]


class Gate(Section):
    """The thresholds of RGHD equations 8 to 11, and which ripeness levels may be picked."""

    policy: str = "safety-first"
    min_scale: Share = 0.05
    overlap_thresholds: tuple[Share, Share] = (0.05, 0.20)
    ripe: tuple[str, ...] = ("ripe",)
    policies: dict[str, Policy] = PUBLISHED_POLICIES

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.overlap_thresholds[0] > self.overlap_thresholds[1]:
            raise ValueError("overlap_thresholds must be in rising order")
        if CERTIFIED in self.policies:
            raise ValueError(f"only `punnet certify` can make a policy called {CERTIFIED}")
        if self.policy not in self.policies:
            raise ValueError(f"policy must be one of: {', '.join(self.policies)}")
        return self

    def named(self, policy: str | None) -> Policy:
        """The policy of that name, or the project's default for None."""
        try:
            return self.policies[policy or self.policy]
        except KeyError:
            known = " or ".join(self.policies)
            raise PunnetError(f"There is no policy '{policy}'. Use {known}.") from None
