"""From the crops of each burst to each frame's chance of an animal, and of each species."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from surefoot.classifier.camera_traps.viewer import Crops
from surefoot.traps import presence
from surefoot.traps.cards import Cards

# The chance that a frame differs from what the user said of another frame of its burst.
DISAGREEMENT = 0.01


@dataclass(frozen=True, eq=False)
class Sightings:
    """What B bursts of F frames hold.

    Attributes:
        present: (F,) the chance that a frame is not background.
        key: (F,) whether it is its burst's likeliest, whatever the user has said.
        species: (B, C) the chance of each class, given that it is not background.
        answered: (B,) whether the user has said what the burst holds.
    """

    present: np.ndarray
    key: np.ndarray
    species: np.ndarray
    answered: np.ndarray

    @classmethod
    def of(
        cls,
        cards: Cards,
        crops: Crops,
        chances: np.ndarray,
        labels: np.ndarray,
        background: int,
        *,
        taught_background: bool,
    ) -> Self:
        """Pool the head's (K, C) `chances` for the crops.

        Args:
            labels: (F,) the column of the user's label of each frame, or -1.
            taught_background: Whether the head has examples of the background.
        """
        bursts, count = cards.bursts, len(cards.starts)
        species = _pooled(chances, crops, bursts[crops.frames], count, background)
        by_head = np.full(len(bursts), np.nan)
        if taught_background:
            by_head[crops.frames] = logit((1 - chances[:, background]).clip(1e-4, 1 - 1e-4))
        in_burst = burst_chances(cards, crops, np.nan_to_num(cards.highest(by_head)))

        by_motion = np.isnan(cards.detected)
        strength = cards.frames["strength"]
        in_frame = presence.frame_chances(strength, cards.highest(strength)[bursts])
        in_frame[cards.sizes[bursts] == 1] = 1
        unaided = np.where(by_motion, in_burst[bursts] * in_frame, cards.detected)
        key = cards.ranks(unaided * (1 + 1e-6 * np.nan_to_num(strength))) == 0
        # To call the likeliest frame empty is to call the burst so.
        emptied = labels[key] == background
        in_burst[emptied] = np.minimum(in_burst[emptied], DISAGREEMENT / 10)

        named = (labels >= 0) & (labels != background)
        votes = np.zeros_like(species)
        np.add.at(votes, (bursts[named], labels[named]), 1)
        told = votes.any(axis=1)
        votes = votes[told] / votes[told].sum(axis=1, keepdims=True)
        species[told] = (1 - DISAGREEMENT) * votes + DISAGREEMENT * species[told]
        in_burst[told] = 1

        detected = np.where((emptied & ~told)[bursts], in_burst[bursts], cards.detected)
        present = np.where(by_motion, in_burst[bursts] * in_frame, detected)
        return cls(present, key, species, told | emptied)


def burst_chances(cards: Cards, crops: Crops, by_head: np.ndarray | None = None) -> np.ndarray:
    """The chance that each burst holds an animal.

    Args:
        by_head: The head's log-odds that each burst's best crop is not background.
    """
    appearance = np.full(len(cards.frames), np.nan)
    appearance[crops.frames] = crops.appearance
    looks, strength = cards.highest(appearance), cards.highest(cards.frames["strength"])
    chances = cards.highest(cards.detected)
    by_motion = cards.highest(np.isnan(cards.detected)) & ~(chances > 0.5) & ~np.isnan(looks)
    if by_head is not None:
        # Its examples are this user's own false triggers, so it may overrule motion. Its trust in
        # an animal adds nothing, since it has seen few kinds of scenery.
        looks = looks + np.minimum(by_head, 0)
    evidence = presence.burst_evidence(strength, looks, cards.sizes == 1)
    known = chances[~by_motion & ~np.isnan(chances)]
    chances[by_motion] = presence.with_estimated_share(evidence[by_motion], known)
    return np.nan_to_num(chances)


def _pooled(
    chances: np.ndarray, crops: Crops, bursts: np.ndarray, count: int, background: int
) -> np.ndarray:
    """Each burst's mean of its crops' chances, with more weight on those that show an animal."""
    species = chances.astype(float) + 1e-12
    species[:, background] = 0
    species *= (crops.weights / species.sum(axis=1))[:, None]
    pooled = np.full((count, chances.shape[1]), 1e-9)
    pooled[:, background] = 0
    np.add.at(pooled, bursts, species)
    return pooled / pooled.sum(axis=1, keepdims=True)
