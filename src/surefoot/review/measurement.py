"""The accuracy of a table, from predictions that were made without their answers.

Each question is a trial with stated log-odds x and predicted class k, from a classifier of age t
whose mean log-odds are m. A Bayesian logistic regression recalibrates the trials:

    logit P(right) = c + a(t) + u(k) + (s + b) (x − c − r (m − m_now)) + g (t − t_now)
                     + (v + w(t)) [chosen]

Today's open rows are then read through it. c, s, r and g are fixed; see `Prior`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit, logit

from surefoot.estimate import Estimate

MAX_LOG_ODDS = 5.0  # beyond this, confidence says nothing more
SAMPLED_ROWS = 300
DRAWS = 1000
AGE_STEP = 0.2  # classifiers so close in age count as one, which bounds the work
# Quantiles: the 90% interval, and the bound that a target must pass. That one is looked at after
# every answer, so it is stricter.
LOW, HIGH, FLOOR = 0.05, 0.95, 0.01


@dataclass(frozen=True)
class Prior:
    """What is expected before any trial. Spreads are standard deviations, in log-odds.

    Attributes:
        centre: c, the log-odds that are taken at their word.
        slope: s. Under 1, since sure answers are wrong more often than they say.
        distrust: r, the part of a change in mean confidence that is not believed.
        gain: g, what learning is expected to add in its place.
        half_age: The age t is log(1 + answers learned / half_age).
        shift_spread, slope_spread, class_spread: Those of today's a, of b and of each u.
        drift: That of the change in a over one unit of age.
        chosen, batch: Those of v and of each w. Through them, the random draws decide in the end.
        early_chosen, early: v's further spread at first, and the answers after which half is left.
            The first questions are the centres of clusters, and least like the other rows.
    """

    centre: float = 1.0
    slope: float = 0.85
    distrust: float = 0.9
    gain: float = 0.25
    half_age: float = 8.0
    shift_spread: float = 1.2
    slope_spread: float = 0.3
    class_spread: float = 0.75
    drift: float = 0.2
    chosen: float = 0.3
    batch: float = 0.2
    early_chosen: float = 1.5
    early: float = 50.0


PRIOR = Prior()


@dataclass(frozen=True)
class Trials:
    """The questions that have been answered or skipped.

    Attributes:
        predicted: A number for each predicted class, as in `OpenRows`.
        right: 1 or 0, or NaN for a skip.
        learned: How many answers the classifier had learned.
        level: Its `mean_log_odds`.
        drawn: Whether the question was drawn at random.
    """

    predicted: np.ndarray
    confidence: np.ndarray
    right: np.ndarray
    learned: np.ndarray
    level: np.ndarray
    drawn: np.ndarray


@dataclass(frozen=True)
class OpenRows:
    """The rows whose accuracy is wanted. `learned` and `level` are those of their classifier.

    Attributes:
        independent: How many rows they are worth, if some are right or wrong together.
    """

    predicted: np.ndarray
    confidence: np.ndarray
    learned: int
    level: float
    independent: float


def mean_log_odds(confidence: np.ndarray) -> float:
    """How sure a classifier is on the whole."""
    return float(_log_odds(confidence).mean()) if len(confidence) else 0.0


def measure_accuracy(
    trials: Trials, rows: OpenRows, prior: Prior = PRIOR
) -> tuple[Estimate, float]:
    """The accuracy of the rows, and a floor under it that allows for stopping at any time.

    People skip hard images, so the interval allows for all skips being wrong, or right.
    """
    order = np.lexsort((rows.confidence, rows.predicted))
    sample = order[np.linspace(0, len(order), 2 * SAMPLED_ROWS + 1)[1::2].astype(int)]
    design, offset = _regression(trials, rows, sample, prior)
    count = len(trials.right)
    normals = np.random.default_rng(0).standard_normal((design.shape[1] + 1, DRAWS // 2))
    normals = np.c_[normals, -normals]

    def accuracies(right: np.ndarray) -> np.ndarray:
        (known,) = np.nonzero(~np.isnan(right))
        mode, covariance = _laplace(design[known], offset[known], right[known])
        weights = mode[:, None] + np.linalg.cholesky(covariance) @ normals[1:]
        chances = expit(offset[count:, None] + design[count:] @ weights)
        luck = np.sqrt((chances * (1 - chances)).mean(axis=0) / rows.independent)
        return (chances.mean(axis=0) + luck * normals[0]).clip(0, 1)

    worst = best = middle = accuracies(trials.right)
    if np.isnan(trials.right).any():
        worst, best = (accuracies(np.nan_to_num(trials.right, nan=skips)) for skips in (0, 1))
    floor, low = np.quantile([worst, middle], [FLOOR, LOW], axis=1).min(axis=1).tolist()
    high = float(np.quantile([best, middle], HIGH, axis=1).max())
    return Estimate(float(np.median(middle)), low, high), floor


def measure_missed(hits: np.ndarray, discarded: int, found: float) -> tuple[Estimate, float]:
    """The share that is lost in the background, and a ceiling that allows for stopping.

    Args:
        hits: For each random draw from the discarded, 1 if it was not background. NaN for a skip.
        discarded: How many are still discarded.
        found: How many that are not background were kept.
    """
    skips, sure = int(np.isnan(hits).sum()), int(np.nansum(hits))
    clear = len(hits) - sure - skips
    # Clopper and Pearson's interval, since so few hits are the rule.
    low = betaincinv(sure, len(hits) - sure + 1, LOW) if sure else 0.0
    high, ceiling = betaincinv(sure + skips + 1, clear, [HIGH, 1 - FLOOR]) if clear else (1, 1)
    missed = discarded * np.array([sure / max(sure + clear, 1), low, high, ceiling])
    *bounds, most = (missed / (found + missed).clip(1e-9)).tolist()
    return Estimate(*bounds), most


def _log_odds(confidence: np.ndarray) -> np.ndarray:
    return logit(np.clip(confidence, expit(-MAX_LOG_ODDS), expit(MAX_LOG_ODDS)))


def _regression(
    trials: Trials, rows: OpenRows, sample: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """The design for standard normal weights, and the offset: of the trials, then the sample."""

    def then(of_trials: np.ndarray, of_rows: np.ndarray | float) -> np.ndarray:
        return np.r_[of_trials, np.broadcast_to(of_rows, len(sample))]

    age = np.log1p(then(trials.learned, rows.learned) / prior.half_age)
    age -= age[-1]
    steps, which = np.unique(np.ceil(np.abs(age) / AGE_STEP), return_inverse=True)
    # A random walk back from today: each step's change applies to all that are older.
    walk = (which[:, None] > np.arange(len(steps) - 1)) * np.sqrt(AGE_STEP * np.diff(steps))
    surer = then(trials.level - rows.level, 0)
    x = (
        _log_odds(then(trials.confidence, rows.confidence[sample]))
        - prior.centre
        - prior.distrust * surer
    )
    names, classes = np.unique(then(trials.predicted, rows.predicted[sample]), return_inverse=True)
    chosen = then(~trials.drawn, 0)
    design = np.c_[
        np.full(len(x), prior.shift_spread),
        prior.slope_spread * x,
        (prior.chosen + prior.early_chosen / (1 + (rows.learned / prior.early) ** 4)) * chosen,
        prior.class_spread * np.eye(len(names))[classes],
        prior.drift * walk,
        prior.batch * chosen[:, None] * np.eye(len(steps))[which],
    ]
    return design, prior.centre + prior.slope * x + prior.gain * age


def _laplace(
    design: np.ndarray, offset: np.ndarray, right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mode and covariance of a logistic regression's weights, under a standard normal prior."""
    weights, largest = np.zeros(design.shape[1]), np.inf
    while largest > 1e-6:
        chances = expit(offset + design @ weights)
        precision = np.eye(len(weights)) + design.T * (chances * (1 - chances)) @ design
        step = np.linalg.solve(precision, design.T @ (right - chances) - weights)
        largest = np.abs(design @ step).max(initial=0)
        weights += step / max(1, largest)  # a full step overshoots where the curve is flat
    return weights, np.linalg.inv(precision)
