"""One method on one few-shot task, and the means over seeds."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from surefoot import metrics
from surefoot.adapt import Head, Task


@dataclass(frozen=True)
class Trial:
    """Figures on the test images, as fractions.

    Attributes:
        estimate, low, high: The head's own estimate of `accuracy`, and its 90% interval.
        seconds: Fitting and predicting, on features that are already there.
    """

    method: str
    shots: int
    seed: int
    accuracy: float
    ece: float
    estimate: float
    low: float
    high: float
    seconds: float


@dataclass(frozen=True)
class Cell:
    """The means of one method's trials at one number of shots.

    Attributes:
        spread: The standard deviation of accuracy between seeds; 0 for a single trial.
        estimate_error: The mean distance between estimated and true accuracy.
        covered: How many of the `trials` had the true accuracy inside their interval.
    """

    method: str
    shots: int
    accuracy: float
    spread: float
    ece: float
    estimate_error: float
    covered: int
    trials: int
    seconds: float


def run_trial(
    head: Head, task: Task, truth: np.ndarray, *, method: str, shots: int, seed: int
) -> Trial:
    """Fit `head`, and grade it on the task's pool, whose labels `truth` it never sees."""
    start = time.perf_counter()
    scores = head.fit(task).predict(task.pool)
    seconds = time.perf_counter() - start
    guess = head.accuracy(scores, task.pool)
    accuracy, ece = float((scores.predictions == truth).mean()), metrics.ece(scores, truth)
    return Trial(method, shots, seed, accuracy, ece, guess.value, guess.low, guess.high, seconds)


def summarise(trials: Sequence[Trial]) -> list[Cell]:
    """One cell for each method and number of shots, in the order in which they first appear."""
    groups: dict[tuple[str, int], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.method, trial.shots), []).append(trial)
    return [
        Cell(
            method,
            shots,
            accuracy=fmean(t.accuracy for t in group),
            spread=stdev(t.accuracy for t in group) if len(group) > 1 else 0.0,
            ece=fmean(t.ece for t in group),
            estimate_error=fmean(abs(t.estimate - t.accuracy) for t in group),
            covered=sum(t.low <= t.accuracy <= t.high for t in group),
            trials=len(group),
            seconds=fmean(t.seconds for t in group),
        )
        for (method, shots), group in groups.items()
    ]
