"""What a grower gives up with each fruit of a cluster. The paper has no such measure."""

from typing import NamedTuple, Self

import numpy as np

from punnet.decision.thinning.outlines import Floats
from punnet.decision.thinning.spacing import Flags

# Sizes that agree to this many digits are equal, whatever arithmetic their boxes went through.
_DIGITS = 4


class Worth(NamedTuple):
    """(N,) each. A `value` of 1 is that of a green, well-shaped fruit as large as any here."""

    diameters: Floats
    values: Floats
    ripe: Flags

    @classmethod
    def of(cls, diameters: Floats, widths: Floats, ripeness: Floats, shape: Floats) -> Self:
        """Weight goes with the cube of width. Ripeness doubles it, and a poor shape may halve it.

        `diameters` are of what is seen, and `widths` of the whole fruit. `shape` is SMI_B over
        that of a usual fruit. An unknown ripeness or shape is NaN, and changes nothing.
        """
        weight = (widths / widths.max()).round(_DIGITS) ** 3
        values = weight * (1 + np.nan_to_num(ripeness)) * (1 + np.fmin(shape, 1)) / 2
        return cls(diameters, values, ripeness == 1)

    def leaders(self, among: Flags) -> tuple[int, int, float]:
        """The largest and the next largest of two or more fruit, and the ratio of their sizes."""
        first, second = np.lexsort((-self.diameters, ~among))[:2].tolist()
        return first, second, round(float(self.diameters[second] / self.diameters[first]), _DIGITS)
