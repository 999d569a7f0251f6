"""Temperature scaling (Guo et al. 2017), by Newton's method on chunks."""

import math

import numpy as np

from surefoot._utils.rows import row_dots, row_sums
from surefoot.calibrate.base import Calibrator
from surefoot.scores import Scores

LOG_LIMIT = math.log(1e6)  # temperatures stay within a factor of a million of 1
HOPELESS_GAP = 1e8  # a label this far down was masked, so no temperature can help it
WARM_START_ROWS = 2000  # enough to land within a few percent
LAST_STEP = 1e-3  # in ln T; Newton's next step would be about its square
LONGEST_STEP = 2.0  # in ln T; the curve is too flat to trust further off
MAX_STEPS = 60  # bisection alone needs 15


class Temperature(Calibrator):
    """Divide the logits by the one number that minimises NLL. Predictions never change.

    When every row is right, NLL has no minimum. Each row then gives 1/(N + 2) of its weight to
    its runner-up, so that confidence follows Laplace's rule of succession.

    Attributes:
        temperature_: Above 1 for an overconfident classifier.
    """

    name = "temperature"
    stored = ("temperature_",)
    temperature_: float

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        self.temperature_ = fit_temperature(scores, labels)

    def _transform(self, scores: Scores, order: list[int] | None) -> Scores:
        return scores.scaled(self.temperature_)


def fit_temperature(scores: Scores, labels: np.ndarray) -> float:
    """The temperature at which the expected gap below the top logit equals the labels' gap."""
    start = 0.0
    if len(scores) >= 4 * WARM_START_ROWS:
        sample = slice(None, None, len(scores) // WARM_START_ROWS)
        start = -math.log(fit_temperature(scores[sample], labels[sample]))
    gaps = -scores.shifted_logit_of(labels)
    usable = gaps < HOPELESS_GAP
    target = float(gaps[usable].sum()) or _runner_up_gaps(scores) / (len(scores) + 2)
    if target == 0:
        return 1.0

    def moments(chunk: Scores, rows: slice) -> tuple[float, float]:
        shifted = chunk.shifted_logits()
        weights = np.multiply(shifted, sharpness)
        total = row_sums(np.exp(weights, out=weights))
        weights *= shifted
        mean = (row_sums(weights) / total).astype(np.float64) * usable[rows]
        square = row_dots(weights, shifted) / total * usable[rows]
        return -mean.sum(), (square - mean * mean).sum()

    # The expected gap falls as a power of 1/T, so Newton's method runs on both logarithms.
    low, high, position = -LOG_LIMIT, LOG_LIMIT, start
    for _ in range(MAX_STEPS):
        sharpness = math.exp(position)
        expected, variance = map(float, scores.sum_chunks(moments))
        low, high = (position, high) if expected > target else (low, position)
        step = math.copysign(LONGEST_STEP, expected - target)
        if expected > 0 and variance > 0:
            newton = math.log(expected / target) * expected / (sharpness * variance)
            step = max(-LONGEST_STEP, min(newton, LONGEST_STEP))
        if abs(step) < LAST_STEP:
            return math.exp(-position - step)
        position = position + step if low < position + step < high else (low + high) / 2
        if high - low < LAST_STEP**2:
            break
    return math.exp(-position)


def _runner_up_gaps(scores: Scores) -> float:
    def total(chunk: Scores, rows: slice) -> float:
        shifted = chunk.shifted_logits()
        gaps = -np.where(shifted < 0, shifted, -np.inf).max(axis=1)
        return float(gaps[gaps < HOPELESS_GAP].sum(dtype=np.float64))

    return float(scores.sum_chunks(total))
