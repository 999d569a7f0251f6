"""How many rows to check by eye, so that the rest meet a target accuracy."""

import math
from dataclasses import dataclass

import numpy as np

from surefoot.estimate.outlook import Outlook
from surefoot.metrics.selective import USUAL_TARGET

TARGETS = (0.9, USUAL_TARGET, 0.99)


@dataclass(frozen=True)
class Effort:
    """For the rest to be `target` right, check the `rows` of confidence under `threshold`.

    Attributes:
        share: Those rows as a share of all that have no label.
        threshold: On the scale of the scores as they were given. None if it takes none or all.
    """

    target: float
    rows: int
    share: float
    threshold: float | None


def efforts(outlook: Outlook, confidence: np.ndarray, target: float | None) -> tuple[Effort, ...]:
    """The effort for `target`, or else the usual one, and then for the other `TARGETS`."""
    rows = outlook.unlabelled
    targets = dict.fromkeys([target or USUAL_TARGET, *TARGETS])
    return tuple(
        _effort(one, outlook.to_check(one, confidence)[rows], confidence[rows]) for one in targets
    )


def _effort(target: float, check: np.ndarray, confidence: np.ndarray) -> Effort:
    threshold = None
    if check.any() and not check.all():
        threshold = _short_number(confidence[check].max(), confidence[~check].min())
    return Effort(target, int(check.sum()), float(check.sum() / max(len(check), 1)), threshold)


def _short_number(low: float, high: float) -> float:
    """A number of few decimals, well between the two, so that rounding moves no row across it."""
    if high <= low:
        return float(high)
    return round(float(low + high) / 2, math.ceil(-math.log10((high - low) / 2)))
