"""Cross-validation that mirrors how far the pool lies from the examples.

Frames of one burst vouch for each other, which says nothing about another camera. So examples are
held out together until they lie as far from the rest as the pool does: nearest-neighbour distance
matching. How the held-out examples fare is then evidence about one number, the shift in the
log-odds of being right that all of a run's answers share.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.part import Part
from surefoot.adapt.neighbours import BURST, LINKS, NEAR_COPY, linked_groups, nearest

SHIFTS = np.linspace(-7, 7, 281)
LINK_THRESHOLDS = (NEAR_COPY, 0.9, 0.85, BURST, 0.7, 0.6, 0.5, 0.4)  # similarities
MATCHED = 0.04  # mean similarities this close count as equal
MISMATCH_SCALE = 0.12  # a gap this much wider leaves a third of the evidence
MAX_COMPARED = 2000  # images, for a mean similarity
# Examples are chosen by people, and are never quite a sample of the pool. However many are held
# out, they count as no more than this many random labels.
MAX_EVIDENCE = 80
EXAMPLE_WORTH = 0.7  # in random labels, for the same reason
EVEN_PART = 0.7  # of the class shares that weigh the examples, since predicted shares mislead
# A fit that lacks whole bursts may do worse than the full one, by up to this much in log-odds.
GLOOM = 1.5


def matched_groups(
    examples: np.ndarray, labels: np.ndarray, groups: np.ndarray, pool: np.ndarray
) -> np.ndarray:
    """The `groups`, merged until one held out lies as far from the others as the pool does.

    With no pool to match, bursts are merged. `examples` and `pool` are points of one `Space`.
    """
    if len(labels) < 2:
        return groups
    found, similarity = nearest(examples, examples, LINKS)
    alike = labels[found] == labels[:, None]
    if not len(pool):
        return linked_groups(found, alike & (similarity > BURST), groups)
    wanted = proximity(pool, examples) + MATCHED
    for threshold in LINK_THRESHOLDS:
        merged = linked_groups(found, alike & (similarity > threshold), groups)
        if proximity_across(examples, merged) <= wanted:
            break
    return merged


def proximity(images: np.ndarray, examples: np.ndarray) -> float:
    """The mean similarity of an image to its nearest example."""
    if not len(examples) or not len(images):
        return 0.0
    return float(nearest(images[sampled_rows(len(images), MAX_COMPARED)], examples, 1)[1].mean())


def proximity_across(examples: np.ndarray, groups: np.ndarray) -> float:
    """The mean similarity of an example to the nearest one of another group."""
    rows = sampled_rows(len(examples), MAX_COMPARED)
    similarity = np.where(groups[rows, None] == groups, 0, examples[rows] @ examples.T)
    return float(similarity.max(axis=1).mean())


def shift_log_prior(spread: float | np.ndarray) -> np.ndarray:
    """Of each of `SHIFTS`. Student's t with 6 degrees of freedom, as some tasks are unlike any."""
    return -3.5 * np.log1p((SHIFTS / spread) ** 2 / 6)


@dataclass(frozen=True)
class Validation:
    """How the held-out examples fared. All arrays have a row for each.

    Attributes:
        log_odds: Of being right, as the head claimed them.
        right: Whether it was.
        labels: The true classes.
        independence: 1 over the root of the size of each one's group.
        proximity: As `proximity_across` gives it.
    """

    log_odds: np.ndarray
    right: np.ndarray
    labels: np.ndarray
    independence: np.ndarray
    proximity: float

    @classmethod
    def none(cls) -> Self:
        """Where no example could be held out."""
        return cls(np.zeros(0), np.zeros(0, bool), np.zeros(0, int), np.zeros(0), 1.0)

    def relabelled(self, columns: Sequence[int]) -> Self:
        """With each class moved to its new column. Those moved to -1 are left out."""
        labels = np.array(columns)[self.labels]
        arrays = self.log_odds, self.right, labels, self.independence
        log_odds, right, labels, worth = (array[labels >= 0] for array in arrays)
        return type(self)(log_odds, right, labels, worth, self.proximity)

    def weights(self, shares: np.ndarray, proximity: float) -> np.ndarray:
        """What each is worth, in random labels, for images of these class shares and proximity."""
        if not len(self.labels):
            return np.zeros(0)
        shares = (1 - EVEN_PART) * shares + EVEN_PART / len(shares)
        parts = self.independence**2  # a whole group counts once
        counts = np.bincount(self.labels, parts, len(shares))
        importance = shares[self.labels] / counts[self.labels]
        importance *= (parts @ importance) / (parts @ importance**2)
        gap = max(self.proximity - proximity - MATCHED, 0) / MISMATCH_SCALE
        weights = EXAMPLE_WORTH * parts * importance
        # Classes that no held-out example speaks for stay unchecked, however many the others have.
        covered = shares[counts > 0].sum() * np.exp(-(gap**2))
        limit = 1 / (1 / MAX_EVIDENCE + (1 - min(covered, 1)) ** 2 / 4)
        return covered * weights / (1 + weights.sum() / limit)

    def mix_deviation(self) -> float:
        """How much accuracy varies with the class mix, if every mix is as likely as any other."""
        counts = np.bincount(self.labels)
        recalls = np.bincount(self.labels, self.right)[counts > 0] / counts[counts > 0]
        return float(recalls.std() / np.sqrt(len(recalls) + 1)) if len(recalls) else 0.0

    def shift_range(self, weights: np.ndarray, spread: float) -> np.ndarray:
        """The 5%, 50% and 95% points of the shift, whose prior scale is `spread`."""
        signed = np.where(self.right, 1, -1)[:, None] * (self.log_odds[:, None] + SHIFTS)
        as_held_out = -weights @ np.logaddexp(0, -signed)
        gloom = GLOOM * (1 - self.independence.mean()) if len(weights) else 0
        better = np.interp(SHIFTS - gloom, SHIFTS, as_held_out)
        log_belief = shift_log_prior(spread) + np.logaddexp(as_held_out, better)
        belief = np.exp(log_belief - log_belief.max())
        return np.interp([0.05, 0.5, 0.95], (belief.cumsum() - belief / 2) / belief.sum(), SHIFTS)

    def to_part(self) -> Part:
        """The stored form."""
        arrays = {
            "log_odds": self.log_odds,
            "right": self.right,
            "labels": self.labels,
            "independence": self.independence,
        }
        return Part("validation", {"proximity": self.proximity}, arrays)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        keys = "log_odds", "right", "labels", "independence"
        log_odds, right, labels, worth = (part.arrays[key] for key in keys)
        return cls(log_odds, right, labels, worth, part.settings["proximity"])
