"""Images that the user labelled: they keep that label, and count as right."""

from dataclasses import replace

import numpy as np

from surefoot.estimate import Estimate

# The other classes lie at least this far below the label, so its confidence rounds to exactly 1.
CERTAIN_LOG_ODDS = 50


def settle(logits: np.ndarray, columns: np.ndarray) -> None:
    """Make each row certain of its entry in `columns`, unless that is -1. Works in place."""
    (rows,) = np.nonzero(columns >= 0)
    logits[rows] -= logits[rows].max(axis=1, keepdims=True) + CERTAIN_LOG_ODDS
    logits[rows, columns[rows]] = 0


def counted_as_right(rest: Estimate, labelled: np.ndarray) -> Estimate:
    """The accuracy of all rows, from that of the rows outside the mask `labelled`."""
    share = float(labelled.mean())
    value, low, high = (x + share * (1 - x) for x in (rest.value, rest.low, rest.high))
    return replace(rest, value=value, low=low, high=high)
