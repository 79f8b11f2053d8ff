"""How a policy's calls compare with the truth (RGHD equations 12 to 17)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from punnet.decision.harvest.cues import Values
from punnet.decision.harvest.gate import Flags

# What is known of reaching a fruit.
Truth = NDArray[np.int8]
SAFE, UNSAFE, UNKNOWN = 1, 0, -1


def outcomes(accepted: Flags, truth: Truth) -> Flags:
    """(N, 4): safe and accepted, safe and skipped, unsafe and accepted, unsafe and skipped."""
    safe, unsafe = truth == SAFE, truth == UNSAFE
    return np.column_stack(
        [safe & accepted, safe & ~accepted, unsafe & accepted, unsafe & ~accepted]
    )


def rates(counts: ArrayLike) -> dict[str, Values]:
    """From (…, 4) sums of `outcomes`.

    The paper's Table 8 seems to divide its mistakes by all fruit, against its own equations.
    Those figures are `fp_of_all` and `fn_of_all`.
    """
    tp, fn, fp, tn = np.moveaxis(np.asarray(counts, np.float64), -1, 0)
    total = tp + fn + fp + tn
    return {
        "fpr": share(fp, fp + tn),
        "fnr": share(fn, tp + fn),
        "precision": share(tp, tp + fp),
        "recall": share(tp, tp + fn),
        "f1": share(2 * tp, 2 * tp + fp + fn),
        "agreement": share(tp + tn, total),
        "fp_of_all": share(fp, total),
        "fn_of_all": share(fn, total),
    }


def share(part: ArrayLike, whole: ArrayLike) -> Values:
    """`part / whole`, NaN for 0 of 0."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole), np.float64)
