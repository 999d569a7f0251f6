"""Images that the user labelled: they keep that label, and count as right."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from surefoot.errors import InputError
from surefoot.estimate import Estimate
from surefoot.io.images.folders import Listing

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


def known_columns(
    known: Mapping[str, str], listing: Listing, classes: tuple[str, ...]
) -> dict[int, int]:
    """By row of the listing, the column of the label that `known` gives its name."""
    if not known:
        return {}
    column = {name: index for index, name in enumerate(classes)}
    if strays := known.keys() - set(listing.names):
        raise InputError(f"{min(strays)!r} has a known label, but is not among the images.")
    if strays := set(known.values()) - column.keys():
        raise InputError(f"The known label {min(strays)!r} is not one of the classes.")
    return {row: column[known[name]] for row, name in enumerate(listing.names) if name in known}
