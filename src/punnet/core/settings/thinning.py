"""The `[thinning]` table of `punnet.toml`. The paper gives none of these values but `split_eps`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from punnet.core.errors import PunnetError
from punnet.core.schema import Section, Share

Method = Literal["best", "ranked"]
_Positive = Annotated[float, Field(gt=0, le=100)]
_Weight = Annotated[float, Field(ge=0, le=100)]


class Weights(Section):
    """The terms of a priority (Eqs. 14 and 18). Only their ratios matter.

    Ripeness levels are spread from 0 to 1, and their deviation is the population's.
    """

    crowding: _Weight = 0.5
    ripeness: _Weight = 0.3
    shape: _Weight = 0.2


class Clustering(Section):
    """Dynamic EPS (Eq. 2) and re-clustering."""

    # Half the median distance between fruit is clamped to this many median diameters.
    reference: tuple[_Positive, _Positive] = (1.75, 2.25)
    # The multiples of that reference that are tried as EPS.
    grid: tuple[_Positive, ...] = Field(
        default=(0.8, 0.9, 1.0, 1.1, 1.2), min_length=1, max_length=20
    )
    min_samples: int = Field(default=2, ge=2)
    density_weight: _Weight = 1.0
    count_weight: _Weight = 0.02
    eps_penalty: _Weight = 0.1
    # Times the share of lone fruit. Without it, Eq. 2 rewards leaving fruit out.
    noise_penalty: _Weight = 2.0
    # Past either of these two, a cluster is clustered again at `split_eps` times the EPS.
    max_aspect: _Positive = 2.5
    max_fruit: int = Field(default=12, ge=2)
    split_eps: Share = 0.5


class ShapeIndex(Section):
    """SMI_B's α, β, γ, λ and δ (Eq. 6), and Eq. 10's Gaussian as a share of the outline."""

    circularity: _Weight = 1.0
    compactness: _Weight = 1.0
    eccentricity: _Weight = 1.0
    irregularity: _Weight = 1.0
    irregularity_power: _Weight = 1.0
    smoothing: float = Field(default=0.02, ge=0, le=0.25)


class Thinning(Section):
    """How clusters are found, ranked and thinned."""

    method: Method = "best"
    # How many of the clusters that need it are thinned, most urgent first: 20, or "25%".
    clusters: int | str = "100%"
    # `best` takes a cluster's largest fruit only if the next has this share of its diameter.
    nearly_as_large: Share = 0.9
    contact_target: float = Field(default=0.4, gt=0, le=1)
    spacing_target: float = Field(default=0.8, ge=0, le=10)
    max_share: Share = 0.3
    max_removed: int = Field(default=5, ge=0, le=50)
    same_fruit: float = Field(default=0.7, gt=0, le=1)
    contacts: Literal["fruit", "pairs"] = "fruit"
    neighbours: int = Field(default=3, ge=1, le=50)  # k of the tightness T, Eq. 15
    # The range that terms are normalised to. A constant term gives 0.5.
    percentiles: tuple[_Weight, _Weight] = (5, 95)
    # These two bound 1 / L_min in Eq. 11.
    spacing_floor: Share = 0.1
    epsilon: float = Field(default=1e-6, gt=0, le=1)
    cluster_weights: Weights = Weights()
    fruit_weights: Weights = Weights()
    clustering: Clustering = Clustering()
    shape: ShapeIndex = ShapeIndex()

    @field_validator("clusters", mode="before")
    @classmethod
    def _number_or_share(cls, given: object) -> int | str:
        """A fraction, such as 0.25, is a share."""
        text = str(given).strip()
        if re.fullmatch("[0-9]{1,9}", text):
            return int(text)
        if found := re.fullmatch(r"([0-9]*\.?[0-9]+) ?(%?)", text):
            percent = float(found[1]) * (1 if found[2] else 100)
            if percent <= 100:
                return f"{percent:f}".rstrip("0").rstrip(".") + "%"
        raise ValueError("give a number of clusters, such as 20, or a share, such as 25%")

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if self.percentiles[0] >= self.percentiles[1]:
            raise ValueError("percentiles must give the lower one first")
        if self.clustering.reference[0] > self.clustering.reference[1]:
            raise ValueError("clustering.reference must give the lower bound first")
        return self

    def but(self, /, **changes: Any) -> Self:
        """These settings with some changed. None changes nothing; a table may be given in part."""
        values = self.model_dump()
        for name, value in changes.items():
            if isinstance(value, dict) and isinstance(values.get(name), dict):
                values[name] |= value
            elif value is not None:
                values[name] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, ("thinning", *first["loc"])))
            cause = first["msg"].removeprefix("Value error, ")
            raise PunnetError(f"{key}: {cause}. Correct it and try again.") from None
