"""How far a metric would move on another sample of the same size."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from surefoot.errors import InputError
from surefoot.metrics.outcomes import Outcomes, checked_labels
from surefoot.scores import Scores


@dataclass(frozen=True)
class Interval:
    """A measured value and its interval."""

    value: float
    low: float
    high: float


def bootstrap(
    metric: Callable[[Any, Any], float],
    scores: Scores | Outcomes,
    labels: Any = None,
    *,
    level: float = 0.9,
    resamples: int = 200,
    seed: int = 0,
) -> Interval:
    """An interval for any `metric(scores, labels)`, by resampling rows.

    Each resample copies the scores. `evaluate` is far quicker for the usual metrics.
    """
    check_fraction(level, "level")
    indices = None if isinstance(scores, Outcomes) else checked_labels(scores, labels)
    random = np.random.default_rng(seed)
    draws = np.empty(resamples)
    for index in range(resamples):
        rows = random.integers(len(scores), size=len(scores))
        draws[index] = metric(scores[rows], None if indices is None else indices[rows])
    return around(metric(scores, indices), draws, level)


def around(value: float, draws: np.ndarray, level: float) -> Interval:
    """The percentile interval, moved so that its median is `value`.

    Resampling adds noise, which an absolute gap counts as error: unmoved, the interval of a small
    ECE would lie wholly above it.
    """
    low, middle, high = np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2])
    lowest = 0.0 if min(draws.min(), value) >= 0 else -np.inf
    return Interval(
        float(value), float(max(value + low - middle, lowest)), float(value + high - middle)
    )


def proportion(hits: int | np.integer, rows: int, level: float = 0.9) -> Interval | None:
    """`hits / rows` with Wilson's interval, if there are any rows."""
    if not rows:
        return None
    rate, z = float(hits / rows), NormalDist().inv_cdf((1 + level) / 2)
    return Interval(
        rate, min(float(wilson(rate, rows, -z)), rate), max(float(wilson(rate, rows, z)), rate)
    )


def wilson(rate: Any, rows: Any, z: float) -> Any:
    """Wilson's bound on a rate, `z` standard errors above it."""
    spread = z * np.sqrt(rate * (1 - rate) / rows + (z / (2 * rows)) ** 2)
    return np.clip((rate + z * z / (2 * rows) + spread) / (1 + z * z / rows), 0, 1)


def check_fraction(value: float, what: str) -> None:
    if not 0 < value < 1:
        raise InputError(f"The {what} must lie between 0 and 1, such as 0.9, not {value:g}.")
