"""`--fast`: the cheapest form of the encoders that does as well on the user's own examples."""

from collections.abc import Callable

import numpy as np

from surefoot.adapt import DefaultHead
from surefoot.adapt.task import Task, spread_over_classes
from surefoot.encode.shortened import ShortenedTower
from surefoot.encode.tower import Tower
from surefoot.encode.towers import ClipImageTower, DinoTower

# Fewer examples than these cannot show that a shortcut is safe, so none is taken.
MIN_PER_CLASS = 4
MIN_EXAMPLES = 40
# With many examples a class, any encoder gets those of one session right. A few are a harder test.
TRIED_EXAMPLES, TRIED_PER_CLASS = 200, 3
# The mean probability of held-out examples' own classes may fall by this much, its standard error
# included. It falls with accuracy and with calibration, is far less noisy than either, and falls
# about twice as far as accuracy does once the pool has been used.
TOLERANCE = 0.025
COARSE_DINO = 168  # pixels, which halves the patches
# Whether it is coarse, and its last view, for each shorter tower in order of rising cost.
SHORTER = (
    (True, "middle"),
    (True, "late"),
    (True, "embedding"),
    (False, "middle"),
    (False, "late"),
)


def tried_rows(labels: np.ndarray, classes: int) -> np.ndarray:
    """The examples on which to try shortcuts: none if there are too few."""
    counts = np.bincount(labels, minlength=classes)
    if counts.min() < MIN_PER_CLASS or counts.sum() < MIN_EXAMPLES:
        return labels[:0]
    # Neighbours in a list are often frames of one scene.
    order = np.random.default_rng(0).permutation(len(labels))
    return order[
        spread_over_classes(labels[order])[: max(TRIED_EXAMPLES, TRIED_PER_CLASS * classes)]
    ]


def cheapest_towers(towers: list[Tower], task_of: Callable[[list[Tower]], Task]) -> list[Tower]:
    """The cheapest form that does as well as `towers`, or else those.

    Args:
        task_of: Gives the tried examples as some towers see them, with no pool.
    """
    full = _held_out_chances(task_of(towers))
    if not len(full):
        return towers

    def is_safe(some: list[Tower]) -> bool:
        losses = full - _held_out_chances(task_of(some))
        return bool(losses.mean() + losses.std() / np.sqrt(len(losses)) <= TOLERANCE)

    # A deeper cut is tried only where a milder one is safe, so fewer pass by luck.
    whole, *others = towers
    assert isinstance(whole, ClipImageTower)
    coarse = ShortenedTower.of(whole, coarse=True)
    if not others or is_safe([whole]):
        task_of([coarse])  # one pass to the end puts every coarse view in the cache
        for is_coarse, last in SHORTER:
            shorter = ShortenedTower.of(whole, coarse=is_coarse, last=last)
            if is_safe([shorter]):
                return [shorter]
        return [whole]
    if isinstance(others[0], DinoTower):
        milder = [whole, DinoTower(others[0].checkpoint, settings={"image_size": COARSE_DINO})]
        if is_safe(milder):
            return [coarse, *others] if is_safe([coarse, *others]) else milder
    return towers


def _held_out_chances(task: Task) -> np.ndarray:
    """The probability of each example's own class, or none if too few can be held out."""
    held_out = DefaultHead().fit(task).held_out_ if len(task.labels) >= MIN_EXAMPLES else None
    if held_out is None or (np.ptp(held_out.logits, axis=1) == 0).mean() > 0.5:
        return np.zeros(0)
    return np.exp(held_out.log_probability_of(task.labels))
