"""The `[scoring]` table of `punnet.toml`."""

from typing import Literal

from punnet.core.schema import Section


class Scoring(Section):
    """Where the models run. `auto` takes a CUDA GPU, if there is one, for all but short runs."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
