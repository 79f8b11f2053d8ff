"""The `[training]` table of `punnet.toml`."""

from punnet.core.schema import Section


class Recipe(Section):
    """How models are trained."""

    backbone: str = "resnet18"
