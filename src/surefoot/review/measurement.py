"""The accuracy of a table, from what the classifier predicted before it learned each answer.

Each question is a trial: a confidence, and whether the prediction was right. A Bayesian logistic
regression recalibrates the confidence on them, and today's open rows are read through it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit, logit
from scipy.stats import norm, qmc

from surefoot.estimate import Estimate

MAX_LOG_ODDS = 5.0
BINS = 50
# Quantiles: the 90% interval, and the bound that a target must pass. That one is looked at after
# every answer, so it is stricter.
LOW, HIGH, FLOOR = 0.05, 0.95, 0.01
_NORMALS = norm.ppf(qmc.Sobol(3, seed=0).random(1024))


@dataclass(frozen=True)
class Prior:
    """How far confidence may be from the chance of being right, in log-odds."""

    first_fit: float = 2.0
    lasting: float = 0.3
    settling: float = 8.0
    memory: float = 1.5
    slope: float = 0.3
    chosen: float = 0.3


PRIOR = Prior()


@dataclass(frozen=True)
class Trials:
    """The questions that have been answered or skipped.

    Attributes:
        right: 1 or 0, or NaN for a skip.
        learned: How many answers the classifier had learned.
        drawn: Whether the question was drawn at random.
    """

    confidence: np.ndarray
    right: np.ndarray
    learned: np.ndarray
    drawn: np.ndarray


def measure_accuracy(
    trials: Trials, confidence: np.ndarray, learned: int, independent: float, prior: Prior = PRIOR
) -> tuple[Estimate, float]:
    """The accuracy of the rows with this `confidence`, and a floor that allows for stopping."""
    counts, edges = np.histogram(_log_odds(confidence), BINS, (-MAX_LOG_ODDS, MAX_LOG_ODDS))
    levels, shares = (edges[1:] + edges[:-1]) / 2, counts / counts.sum()
    x, skipped = _log_odds(trials.confidence), np.isnan(trials.right)
    design, today = _design(x, trials, learned, prior)

    def accuracies(rows: np.ndarray, right: np.ndarray) -> np.ndarray:
        mode, covariance = _laplace(design[rows], x[rows], right[rows])
        spread = np.linalg.cholesky(today @ covariance @ today.T)
        shift, slope = (today @ mode + _NORMALS[:, :2] @ spread.T).T
        chances = expit(levels + shift[:, None] + slope[:, None] * levels)
        luck = np.sqrt((chances * (1 - chances)) @ shares / independent)
        return (chances @ shares + luck * _NORMALS[:, 2]).clip(0, 1)

    worst = best = middle = accuracies(~skipped, trials.right)
    if skipped.any():
        every = np.ones(len(x), bool)
        worst, best = (accuracies(every, np.where(skipped, all_, trials.right)) for all_ in (0, 1))
    floor, low = np.minimum(*(np.quantile(draws, [FLOOR, LOW]) for draws in (worst, middle)))
    high = max(np.quantile(draws, HIGH) for draws in (best, middle))
    return Estimate(float(np.median(middle)), float(low), float(high)), float(floor)


def measure_missed(hits: np.ndarray, discarded: int, found: float) -> tuple[Estimate, float]:
    """The missed share, and a ceiling that allows for stopping.

    Args:
        hits: For each random draw from the discarded, 1 if it was not background. NaN for a skip.
        discarded: How many are still discarded.
        found: How many that are not background were kept.
    """
    skips, sure = int(np.isnan(hits).sum()), int(np.nansum(hits))
    # Clopper and Pearson's interval, since so few hits are the rule.
    low = betaincinv(sure, len(hits) - sure + 1, LOW) if sure else 0.0
    clear = len(hits) - sure - skips
    high, ceiling = betaincinv(sure + skips + 1, clear, [HIGH, 1 - FLOOR]) if clear else (1, 1)
    missed = discarded * np.array([sure / max(sure + clear, 1), low, high, ceiling])
    *bounds, most = (missed / (found + missed).clip(1e-9)).tolist()
    return Estimate(*bounds), most


def _log_odds(confidence: np.ndarray) -> np.ndarray:
    return logit(np.clip(confidence, expit(-MAX_LOG_ODDS + 1e-3), expit(MAX_LOG_ODDS - 1e-3)))


def _design(
    x: np.ndarray, trials: Trials, learned: int, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    times, fit = np.unique(
        np.round(4 * np.log1p(np.r_[trials.learned, learned] / prior.settling)) / 4,
        return_inverse=True,
    )
    size = prior.first_fit * np.exp(-times)
    near = np.exp(-np.abs(times - times[:, None]) / prior.memory)
    shift = np.linalg.cholesky(
        prior.lasting**2 + size * size[:, None] * near + 1e-6 * np.eye(len(times))
    )[fit]
    slope = prior.slope * np.linalg.cholesky(near)[fit]
    chosen = prior.chosen * ~trials.drawn
    design = np.c_[shift[:-1], slope[:-1] * x[:, None], chosen]
    today = np.zeros((2, design.shape[1]))
    today[0, : len(times)], today[1, len(times) : -1] = shift[-1], slope[-1]
    return design, today


def _laplace(
    design: np.ndarray, offset: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mode and covariance of a logistic regression's weights, under a standard normal prior."""
    weights, unit = np.zeros(design.shape[1]), np.eye(design.shape[1])
    for _ in range(60):
        chances = expit(offset + design @ weights)
        precision = unit + design.T @ (design * (chances * (1 - chances))[:, None])
        step = np.linalg.solve(precision, design.T @ (right - chances) - weights)
        largest = np.abs(design @ step).max(initial=0)
        weights += step / max(1, largest)  # a full step overshoots where the curve is flat
        if largest < 1e-4:
            break
    return weights, np.linalg.inv(precision)
