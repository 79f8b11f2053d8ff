"""The `[review]` table of `punnet.toml`."""

from pydantic import Field

from punnet.core.schema import Section, Share


class Review(Section):
    """What scoring puts in the review queue. `budget` is how many such items may be open."""

    grade_below: Share = 0.6
    detection_below: Share = 0.4
    audit_share: Share = 0.02
    budget: int = Field(default=200, ge=0)
