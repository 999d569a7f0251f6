"""The accuracy of a run's frames, in which a burst is right or wrong as one."""

import numpy as np
from scipy.special import expit, logit

from surefoot.classifier import assessment
from surefoot.classifier.scoring import Scored
from surefoot.estimate.missed import not_background
from surefoot.estimate.result import Z90, Estimate
from surefoot.scores import Scores

# How far off the log-odds of animal against empty may be on other cards, as a 90% margin.
PRESENCE_MARGIN = 1.0


def estimate_accuracy(
    scores: Scores,
    background: int,
    labelled: np.ndarray,
    bursts: np.ndarray,
    answered: np.ndarray,
    crops: Scored | None,
) -> Estimate:
    """The head's estimate for the crops, carried over to the frames.

    Args:
        labelled: Which frames have the user's label.
        bursts: Each frame's burst.
        answered: Which bursts the user has named.
        crops: The head's answers, with those that are not in doubt marked as labelled.
    """
    present = not_background(scores, background)
    empty = scores.predictions == background
    presence = _log_odds(np.where(empty, 1 - present, present))
    species = _log_odds(scores.confidence / present.clip(1e-12))
    shifts, evidence = np.zeros(3), None
    if crops and not crops.labelled.all():
        head, rest = assessment.estimate_accuracy(crops), ~crops.labelled
        errors = (1 - np.array([head.value, head.low, head.high])) / rest.mean()
        shifts = _log_odds(1 - errors) - _log_odds(crops.scores.confidence[rest].mean())
        evidence = head.evidence

    def right(of_species: float, of_presence: float) -> np.ndarray:
        named = expit(species + np.where(answered[bursts], 0, of_species))
        return np.where(labelled, 1, expit(presence + of_presence) * np.where(empty, 1, named))

    chances = right(shifts[0], 0)
    value = float(chances.mean())
    by_chance = Z90 * np.linalg.norm(np.bincount(bursts, np.sqrt(chances * (1 - chances))))

    def margin(of_species: float, of_presence: float) -> float:
        moved = right(of_species, 0).mean(), right(shifts[0], of_presence).mean()
        return float(np.linalg.norm([*(np.array(moved) - value), by_chance / len(chances)]))

    low, high = (
        value - margin(shifts[1], -PRESENCE_MARGIN),
        value + margin(shifts[2], PRESENCE_MARGIN),
    )
    return Estimate(value, max(low, 0.0), min(high, 1.0), evidence)


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, 1e-4, 1 - 1e-4))
