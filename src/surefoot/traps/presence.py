"""The chance that a burst, and each of its frames, holds an animal.

Evidence is a log likelihood ratio: of a burst with an animal against one without.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import expit, logit, logsumexp

# What a crop is compared with, to tell whether it shows an animal at all.
ANY_ANIMAL = ("wild animal", "mammal", "bird")
SCENERY = (
    *("empty forest floor", "bush", "leaves", "grass", "tree trunk", "bare ground", "branch"),
    *("rock", "dark empty scene"),
)
# Shares of the bursts with an animal that give no sign, or less than the fitted ones would.
KEEPS_STILL = 0.03  # and so shows only in its appearance
UNSEEN_IN_BURST = 0.003
UNSEEN_IN_SINGLE_FRAME = 0.2  # the share of trap_night's frames whose crop misses the animal
CLEAR_STRENGTH = 3.0  # the best frame of a burst with an animal is taken to reach this
MAX_LOG_ODDS = 6.0


def appearance(embeddings: np.ndarray, animals: np.ndarray, scenery: np.ndarray) -> np.ndarray:
    """Zero-shot log-odds of animal against scenery, from unit image and text embeddings."""

    def log_mean(texts: np.ndarray) -> np.ndarray:
        return logsumexp(100 * embeddings @ texts.T, axis=1) - np.log(len(texts))

    return (log_mean(animals) - log_mean(scenery)).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)


def burst_evidence(strength: np.ndarray, looks: np.ndarray, single: np.ndarray) -> np.ndarray:
    """The evidence of each burst.

    Args:
        strength: That of its strongest frame, or NaN if there was nothing to compare with.
        looks: The highest `appearance` among its crops.
        single: Whether it has one frame, which other bursts show less well than its own would.
    """
    fitted = weights()
    seen = fitted["appearance"]["slope"] * looks + fitted["appearance"]["bias"]
    both = fitted["burst"]
    moved = both["strength"] * strength + both["appearance"] * looks + both["bias"]
    of_burst = np.log(np.exp(moved) + KEEPS_STILL * np.exp(seen) + UNSEEN_IN_BURST)
    of_single = np.log(UNSEEN_IN_SINGLE_FRAME + (1 - UNSEEN_IN_SINGLE_FRAME) * np.exp(seen))
    # Between days much changes that is no animal, so only the lack of change tells.
    of_single += both["strength"] * np.fmin(strength, 0)
    return np.where(single | np.isnan(strength), of_single, of_burst)


def with_estimated_share(evidence: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each burst's chance, under the share of bursts with an animal that fits them all (EM).

    Args:
        known: The chances of further bursts, which count towards that share.
    """
    share = 0.5
    for _ in range(200):
        chances = expit(evidence + logit(share))
        share = (chances.sum() + known.sum() + 1) / (len(chances) + len(known) + 2)
    return expit((evidence + logit(share)).clip(-MAX_LOG_ODDS - 3, MAX_LOG_ODDS))


def frame_chances(strength: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The chance that a frame shows its burst's animal, given the burst's `best` strength.

    A frame that is unlike all the others is taken to be filled by the animal.
    """
    lifted = np.nan_to_num(strength + np.fmax(CLEAR_STRENGTH - best, 0), nan=CLEAR_STRENGTH)
    return expit(lifted.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))


def detector_chances(confidence: np.ndarray, threshold: float) -> np.ndarray:
    """A detector's confidences as chances, which are even at its usual threshold."""
    log_odds = 1.5 * (logit(confidence.clip(1e-4, 1 - 1e-4)) - logit(threshold))
    return expit(log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))


@cache
def weights() -> dict[str, dict[str, float]]:
    """The shipped weights, which recipes/refit_presence.py rebuilds."""
    return dict(json.loads(files(__package__).joinpath("presence_weights.json").read_text()))
