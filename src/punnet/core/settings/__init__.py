"""`punnet.toml`: a project's levels, policies and thresholds."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from punnet.core.errors import PunnetError
from punnet.core.schema import CALL, CALL_ATTRIBUTE, OCCLUSION, RIPENESS, Attribute, Section, Share
from punnet.core.settings.detection import Detection
from punnet.core.settings.gate import Gate
from punnet.core.settings.review import Review
from punnet.core.settings.thinning import Thinning
from punnet.core.settings.training import Recipe

# Attributes become table columns and model names, so they can't take these.
_RESERVED = frozenset(
    {CALL, "detector", "photo", "x1", "y1", "x2", "y2", "fruit_id", "confidence", "overlap"}
    | {"scale", "decision", "reasons", "reason", "box", "mask", "complete"}
    | {"cluster", "cluster_rank", "fruit_rank", "remove"}
)


def is_attribute_name(name: str) -> bool:
    """A lower-case letter of any alphabet, then letters, digits and _. It is safe in a path."""
    return name.isidentifier() and name[0].isalpha() and name == name.lower()


class Splits(Section):
    """The chance that a random draw sends a new group of photos to each held-out split."""

    val: float = Field(default=0.15, ge=0, le=0.45)
    test: float = Field(default=0.15, ge=0, le=0.45)


class Team(Section):
    """How work is shared out."""

    second_opinions: Share = 0.0
    lease_minutes: float = Field(default=5, gt=0)


class Learning(Section):
    """What the app learns by itself while people label. `retrain_after` 0 means never."""

    live: bool = True
    strategy: str | None = None
    quick_detector_after: int = Field(default=8, ge=0)
    retrain_after: int = Field(default=0, ge=0)
    retrain_minutes: float = Field(default=30, gt=0)


class Sam(Section):
    """A Hugging Face name or folder of SAM 2.1, or the path of an original SAM checkpoint."""

    model: str = "facebook/sam2.1-hiera-tiny"


class Settings(Section):
    """The whole of `punnet.toml`."""

    crop: str
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    form: Literal["fast", "full"] = "fast"
    attributes: dict[str, Attribute]
    gate: Gate = Gate()
    detection: Detection = Detection()
    training: Recipe = Recipe()
    review: Review = Review()
    splits: Splits = Splits()
    team: Team = Team()
    learning: Learning = Learning()
    sam: Sam = Sam()
    thinning: Thinning = Thinning()

    @model_validator(mode="before")
    @classmethod
    def _lift_device(cls, given: Any) -> Any:
        """Older files have `device` under [scoring], which held nothing else."""
        old = given.get("scoring") if isinstance(given, dict) else None
        if not isinstance(old, dict) or old.keys() - {"device"}:
            return given
        return old | {key: value for key, value in given.items() if key != "scoring"}

    @model_validator(mode="after")
    def _gate_has_its_attributes(self) -> Self:
        for name in self.attributes:
            if name in _RESERVED or not is_attribute_name(name):
                raise ValueError(
                    f"an attribute can't be called '{name}'; use lower-case letters, digits and _,"
                    " and no name of a table column"
                )
        self.gate.check_levels(self.attributes)
        return self

    def shortcut_levels(self, attribute: str) -> tuple[str, ...]:
        """The levels that a fruit may be given without its grader: none that helps to harvest it.

        So no harvest rests on a shortcut, whatever the policy is, or whatever people grade later.
        """
        ids = self.attributes[attribute].ids
        if attribute == RIPENESS:
            return () if ids[0] in self.gate.ripe else ids[:1]
        return ids[-1:] if attribute == OCCLUSION else ids

    @property
    def questions(self) -> dict[str, Attribute]:
        """Everything a person can answer: the attributes, then the harvest/skip call."""
        return {**self.attributes, CALL: CALL_ATTRIBUTE}


def read_settings(path: Path) -> Settings:
    """Read and check a `punnet.toml`."""
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise PunnetError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise PunnetError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "settings"
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "there is no such setting"
        raise PunnetError(f"{path}: {key}: {cause}. Correct it and try again.") from None
