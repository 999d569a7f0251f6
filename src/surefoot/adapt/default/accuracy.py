"""The accuracy of the head's answers, with an interval and advice."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.rows import row_dots, sigmoid
from surefoot.estimate import Estimate, Evidence, dispersity
from surefoot.scores import Scores

WIDE = 0.1  # an interval wider than this comes with advice
FEW_EXAMPLES = 4
MAX_NAMED = 3
# Drift is 0 for images like the fitted ones and near 1 for unrelated ones. Each unit of it lowers
# the log-odds of being right by this much, give or take as much again.
DRIFT_COST = 3.0
NOTABLE_DRIFT = 0.08
MIN_MEMBERS = 3  # for a class's centre to be worth comparing with


@dataclass(frozen=True)
class Familiar:
    """Where the fitted images of each class lie, as fingerprints."""

    centres: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, prints: np.ndarray, labels: np.ndarray, classes: int) -> Self:
        sums, sizes = np.zeros((classes, prints.shape[1])), np.bincount(labels, minlength=classes)
        np.add.at(sums, labels, prints)
        return cls(sums / np.maximum(sizes, 1)[:, None], sizes)

    def drift(self, prints: np.ndarray, predictions: np.ndarray) -> float:
        """The part of the images' distance from their classes' centres that they all share.

        A new class mix is no drift, since each image is compared with its own class.
        """
        compared = self.sizes[predictions] >= MIN_MEMBERS
        predictions = predictions[compared]
        if len(predictions) < 2:
            return 0.0
        gaps = prints[compared] - self.centres[predictions]
        shared = np.square(gaps.mean(axis=0)).sum() / (row_dots(gaps, gaps).mean() + 1e-9)
        shares = np.bincount(predictions, minlength=len(self.sizes)) / len(gaps)
        by_chance = 1 / len(gaps) + np.square(shares) @ (1 / np.maximum(self.sizes, 1))
        return max(0.0, float(shared - by_chance))


def estimate_accuracy(
    scores: Scores, shift_range: np.ndarray, drift: float, shots: np.ndarray
) -> Estimate:
    """The mean confidence, with the interval that doubt about it and chance together leave.

    Args:
        shift_range: From the function of that name. `scores` hold its middle already.
        drift: From `Familiar.drift`.
        shots: How many examples each class has.
    """
    ends = np.diff(shift_range)
    loss = DRIFT_COST * drift
    shifts = np.array([-np.hypot(ends[0], 1.645 * loss), 0, np.hypot(ends[1], loss)]) - loss
    confidence = scores.confidence.clip(1e-6, 1 - 1e-6)
    log_odds = np.log(confidence / (1 - confidence))
    low, value, high = sigmoid(log_odds + shifts[:, None]).mean(axis=1).tolist()
    rows = len(scores)
    luck = Estimate.of_proportion(value, rows)
    # An accuracy is a whole number of rows, and on easy tasks it is often all of them.
    low = max(0.0, np.floor(rows * (value - np.hypot(value - low, value - luck.low))) / rows)
    high = min(1.0, np.ceil(rows * (value + np.hypot(high - value, luck.high - value))) / rows)
    cause, reason = _advice(scores, high - low, luck.high - luck.low, drift, shots)
    seen = Evidence(float(confidence.mean()), dispersity(scores), None, None, (), (), cause, reason)
    return Estimate(value, float(low), float(high), seen)


def _advice(
    scores: Scores, width: float, luck: float, drift: float, shots: np.ndarray
) -> tuple[str, str]:
    if drift > NOTABLE_DRIFT:
        return "shift", (
            "These images look unlike those that the model was fitted on, so the estimate is "
            "lower and less sure. Label a few of them and fit again, with the rest as the pool."
        )
    if width <= WIDE:
        return "none", "The images look like those that the model was fitted on."
    if luck > 0.8 * width:
        return "unclear", "The interval is wide because there are few images to average over."
    if not shots.any():
        return "unclear", (
            "With names alone, nothing checks that each name found the right images. "
            f"{FEW_EXAMPLES} labelled examples of each class would narrow the interval."
        )
    errors = np.bincount(scores.predictions, 1 - scores.confidence, scores.n_classes)
    worth = np.argsort(-(errors + 1) / (shots + 1), kind="stable")
    if shots.all():
        goal = max(FEW_EXAMPLES, 2 * int(np.median(shots)))
        lack = "Too few examples can be held out to check the answers."
        wanted = f"{goal} labelled examples of each class"
    else:
        worth = worth[shots[worth] == 0]
        lack = "Nothing checks the classes that have only a name."
        wanted = f"{FEW_EXAMPLES} labelled examples of each"
    names = ", ".join(scores.classes[column] for column in worth[:MAX_NAMED])
    return "unclear", (
        f"{lack} {wanted} would narrow the interval. Start with the most doubtful: {names}."
    )
