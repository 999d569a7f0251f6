"""Sections that several pages have."""

from collections.abc import Sequence

import numpy as np

from surefoot.io.images.folders import Skipped
from surefoot.report.parts import Section, Table
from surefoot.report.words import count

USUAL_TARGET = 0.95
MAX_PAIRS = 8
IDEAL = "On the dashed line, answers that are 80% sure are right 80% of the time."
RELIABILITY_TITLE = "Does the confidence mean what it says?"
RISK_TITLE = "What if only the surest answers are kept?"


def skipped_files(skipped: Sequence[Skipped]) -> list[Section]:
    """The files that were left out, if any were."""
    if not skipped:
        return []
    table = Table.of(["File", "Reason"], ([item.path, item.reason] for item in skipped), text=2)
    text = f"{count(len(skipped), 'file')} could not be used, and counted in no figure above."
    return [Section("Skipped files", text, [table], wide=True)]


def commonest_pairs(
    classes: Sequence[str], first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None
) -> list[list[str]]:
    """Table rows for the pairs of columns with the most weight: two names and a whole number."""
    pairs, pair_of = np.unique(first.astype(np.int64) * len(classes) + second, return_inverse=True)
    totals = np.bincount(pair_of, weights)
    return [
        [*(classes[column] for column in divmod(pairs[at], len(classes))), f"{totals[at]:,.0f}"]
        for at in np.argsort(-totals, kind="stable")[:MAX_PAIRS]
        if totals[at] > 0.5
    ]
