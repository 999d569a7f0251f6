"""The accuracy of any head's answers, with an interval as wide as its evidence is thin."""

import math
from dataclasses import dataclass

import numpy as np

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.rows import sigmoid
from surefoot.adapt.neighbours import bursts_of, independence
from surefoot.adapt.validation import MAX_COMPARED, Validation, proximity
from surefoot.estimate import Estimate, Evidence, dispersity
from surefoot.estimate.result import Z90
from surefoot.scores import Scores

WIDE = 0.1  # an interval wider than this comes with advice
MIN_EVIDENCE = 6  # held-out examples worth fewer random labels than this check nothing
ENOUGH_ANSWERS = 50
MAX_NAMED = 3
# Each unit of drift lowers the log-odds of being right by this much, give or take as much again.
DRIFT_COST = 2.0
NOTABLE_DRIFT = 0.1


@dataclass(frozen=True)
class Grounds:
    """What an estimate rests on.

    Attributes:
        examples: Their points.
        shots: How many examples each class has.
        spread: The scale of the error that all the log-odds may share, before validation.
        drift: From 0 to 1: how far the images differ from the fitted ones.
        mix_deviation: The doubt that an unknown class mix adds, for a head that estimates none.
    """

    validation: Validation
    examples: np.ndarray
    shots: np.ndarray
    spread: float
    drift: float = 0.0
    mix_deviation: float = 0.0


def estimate_accuracy(
    scores: Scores, points: np.ndarray, grounds: Grounds, *, shift: float = 0.0
) -> Estimate:
    """The mean confidence as validation corrects it, with the interval that doubt and chance leave.

    Args:
        points: The images or a sample of them, in the space of `grounds.examples`.
        shift: From the log-odds of `scores` to those that the validation's are comparable with.
    """
    rows, validation = len(scores), grounds.validation
    shares = np.bincount(scores.predictions, minlength=scores.n_classes) / rows
    worth = validation.weights(shares, proximity(points, grounds.examples))
    shifts = validation.shift_range(worth, grounds.spread)
    below, above = np.diff(shifts)
    loss = DRIFT_COST * grounds.drift
    shifts = shifts[1] - loss + np.array([-np.hypot(below, 1.645 * loss), 0, np.hypot(above, loss)])
    chances = sigmoid(log_odds_of(scores.confidence) + shift + shifts[:, None])
    low, value, high = chances.mean(axis=1).tolist()

    bursts = bursts_of(points[sampled_rows(len(points), MAX_COMPARED)])[1]
    luck = Estimate.of_proportion(value, rows * float(independence(bursts).mean()))
    mix = Z90 * grounds.mix_deviation
    down = math.hypot(value - low, value - luck.low, mix)
    up = math.hypot(high - value, luck.high - value, mix)
    # An accuracy is a whole number of rows, and on easy tasks it is often all of them.
    low = max(0.0, np.floor(rows * (value - down)) / rows)
    high = min(1.0, np.ceil(rows * (value + up)) / rows)
    cause, reason = _advice(scores, grounds, float(worth.sum()), high - low, luck.high - luck.low)
    evidence = Evidence(
        float(scores.confidence.mean()), dispersity(scores), cause=cause, reason=reason
    )
    return Estimate(value, float(low), float(high), evidence)


def log_odds_of(confidence: np.ndarray) -> np.ndarray:
    """Finite even for a confidence of 1."""
    confidence = confidence.clip(1e-6, 1 - 1e-6)
    return np.log(confidence / (1 - confidence))


def _advice(
    scores: Scores, grounds: Grounds, evidence: float, width: float, luck: float
) -> tuple[str, str]:
    shots, drifted = grounds.shots, grounds.drift > NOTABLE_DRIFT
    remedy = (
        f"Label about {ENOUGH_ANSWERS} of these images, as the command surefoot review offers them."
    )
    if evidence < MIN_EVIDENCE:
        if not shots.any():
            lack = "there are class names but no examples, and a name may fit the wrong images"
        elif shots.max() < 2:
            lack = "with one example a class, none can be held out"
        elif not len(grounds.validation.labels):
            lack = "no example could be held out of the fit"
        elif drifted:
            lack = "these images look unlike those that the model was fitted on"
        else:
            lack = "the examples are too few, or more like each other than like these images"
        return "unchecked", f"Nothing checks this estimate: {lack}. {remedy}"
    if drifted:
        return "shift", (
            "These images look unlike those that the model was fitted on, so the estimate is "
            "lower and less sure. Label a few of them and fit again, with the rest as the pool."
        )
    if width <= WIDE:
        return "none", "Held-out examples, as far from the rest as these images are, bear this out."
    if luck > 0.8 * width:
        return "unclear", "The interval is wide because there are few distinct images."
    errors = np.bincount(scores.predictions, 1 - scores.confidence, scores.n_classes)
    worth = np.argsort(-(errors + 1) / (shots + 1), kind="stable")
    lack = "Few examples can be held out to check the answers."
    if not shots.all():
        worth, lack = worth[shots[worth] == 0], "Nothing checks the classes that have only a name."
    names = ", ".join(scores.classes[column] for column in worth[:MAX_NAMED])
    return "unclear", f"{lack} {remedy} The most doubtful classes: {names}."
