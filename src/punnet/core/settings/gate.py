"""The `[gate]` table of `punnet.toml`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION, RIPENESS, Attribute, Section, Share

CERTIFIED = "certified"
# The one policy that goes on picking on unfamiliar photos.
EFFICIENCY_FIRST = "efficiency-first"
AUTO = "auto"

# Above 0, or a fruit that is known to fail would pass.
Likelihood = Annotated[float, Field(gt=0, le=1)]
# A level's id. A bare number counts the levels from 0, so it can't outlast a change to them.
LevelName = str | Annotated[int, Field(ge=0)]


class Policy(Section):
    """The highest occlusion and overlap levels that are safe to reach.

    The paper's rule goes by each grader's likeliest level. With `min_clear`, the probability that
    occlusion is at most `max_occlusion` must reach it instead, and with `min_ripe`, that of the
    ripe levels. `iou_below` and `min_scale` stand in for `max_overlap` and the project's own.
    """

    max_occlusion: LevelName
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

    def accepted(self, occlusion: Attribute) -> tuple[str, ...]:
        """The ids of the occlusion levels up to `max_occlusion`."""
        ids, highest = occlusion.ids, self.max_occlusion
        if isinstance(highest, int):
            return ids[: highest + 1]
        return ids[: ids.index(highest if highest in ids else occlusion.named(highest).id) + 1]

    def by_id(self, occlusion: Attribute) -> Self:
        """The same policy in the form that is stored and shown: its level given by id."""
        return self.model_copy(update={"max_occlusion": self.accepted(occlusion)[-1]})


PUBLISHED_POLICIES = {
    "safety-first": Policy(max_occlusion=0, max_overlap=1),
    EFFICIENCY_FIRST: Policy(max_occlusion=1, max_overlap=1),
}


class Gate(Section):
    """The thresholds of RGHD equations 8 to 11, and which ripeness levels may be picked.

    With `reach_only`, ripeness doesn't count, as in the paper. Nothing else waives it.
    `min_scale = "auto"` is read as no limit, and `measuring` until the first labels give one.
    """

    policy: str = "safety-first"
    min_scale: Share = 0.05
    measuring: bool = Field(default=False, exclude=True)
    overlap_thresholds: tuple[Share, Share] = (0.05, 0.20)
    ripe: tuple[str, ...] = ("ripe",)
    reach_only: bool = False
    proxy_occlusion: LevelName | None = None
    policies: dict[str, Policy] = PUBLISHED_POLICIES

    @model_validator(mode="before")
    @classmethod
    def _read_auto(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        measuring = given.get("min_scale") == AUTO
        return given | {"measuring": measuring} | ({"min_scale": 0} if measuring else {})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.overlap_thresholds[0] > self.overlap_thresholds[1]:
            raise ValueError("overlap_thresholds must be in rising order")
        if CERTIFIED in self.policies:
            raise ValueError(f"only `punnet certify` can make a policy called {CERTIFIED}")
        if self.policy not in self.policies:
            raise ValueError(f"policy must be one of: {', '.join(self.policies)}")
        return self

    def check_levels(self, attributes: Mapping[str, Attribute]) -> None:
        """Raise a `ValueError` if this table names a level that the project doesn't have."""
        if OCCLUSION not in attributes:
            raise ValueError("the harvest gate needs [attributes.occlusion]")
        ripeness, ids = attributes.get(RIPENESS), attributes[OCCLUSION].ids
        if ripeness and not set(self.ripe) <= set(ripeness.ids):
            raise ValueError(f"gate.ripe must list ripeness ids: {', '.join(ripeness.ids)}")
        limits = {f"policies.{k}.max_occlusion": v.max_occlusion for k, v in self.policies.items()}
        for key, level in (limits | {"proxy_occlusion": self.proxy_occlusion}).items():
            if isinstance(level, str) and level not in ids:
                raise ValueError(f"gate.{key} must be an occlusion id: {', '.join(ids)}")

    def proxy(self, occlusion: Attribute) -> Policy:
        """The paper has no record of real picks. It calls a fruit low-risk if its labels pass this.

        Unless set, its level is a new project's Minor. With other ids it is the second, or the
        first of only two.
        """
        ids = occlusion.ids
        usual = "1" if {"0", "1"} <= set(ids) else min(1, len(ids) - 2)
        level = usual if self.proxy_occlusion is None else self.proxy_occlusion
        return Policy(max_occlusion=level, max_overlap=1).by_id(occlusion)

    def named(self, policy: str | None) -> Policy:
        """The policy of that name, or the project's default for None."""
        try:
            return self.policies[policy or self.policy]
        except KeyError:
            known = " or ".join(self.policies)
            raise PunnetError(f"There is no policy '{policy}'. Use {known}.") from None
