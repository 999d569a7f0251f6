"""What scores and an accuracy estimate imply for each row and each class."""

from dataclasses import dataclass

import numpy as np

from surefoot.errors import InputError
from surefoot.estimate.result import Z90, Estimate
from surefoot.metrics.intervals import Interval
from surefoot.scores import Scores

EDGE = 1e-6  # keeps odds finite
BISECTIONS = 30
DRAWS = 400  # the ends of an interval then move by about 3% of its width
MAX_CONFUSIONS = 3


@dataclass(frozen=True)
class Confusion:
    """About `count` of the rows that were given some class truly belong to the class `name`."""

    name: str
    count: float


@dataclass(frozen=True)
class ClassOutlook:
    """One class, estimated without labels. Each figure has a 90% interval.

    Attributes:
        predicted: How many rows were given this class.
        estimated_count: How many truly belong to it.
        precision: The share of its predictions that are right; None if there are none.
        recall: The share of its true rows that were found; None if it seems to have none.
        f1: The harmonic mean of those two; None where `recall` is.
        confusions: What its wrong predictions most likely are, the commonest first.
    """

    name: str
    predicted: int
    estimated_count: float
    precision: float | None
    recall: float | None
    f1: float | None
    count_interval: Interval
    precision_interval: Interval | None
    recall_interval: Interval | None
    f1_interval: Interval | None
    confusions: tuple[Confusion, ...]


def chances_right(confidence: np.ndarray, accuracy: float) -> np.ndarray:
    """The confidences, with their odds multiplied alike so that their mean is `accuracy`."""
    return _with_mean(_log_odds(confidence)[None], np.array([accuracy]))[0]


def shares_if_wrong(scores: Scores) -> np.ndarray:
    """(N, C) the chance of each class, given that the prediction is wrong."""
    others = scores.shifted_logits()
    others[np.arange(len(scores)), scores.predictions] = -np.inf
    others = np.exp(others - others.max(axis=1, keepdims=True))
    return others / others.sum(axis=1, keepdims=True)


def class_outlooks(
    scores: Scores, accuracy: Estimate | float, labelled: np.ndarray | None = None
) -> list[ClassOutlook]:
    """Each class's count, precision, recall and F1, in confusion matrices that fit `accuracy`.

    Args:
        accuracy: That of all the rows, with the labelled ones counted as right.
        labelled: A mask of the rows whose prediction is the user's own label.
    """
    if not isinstance(accuracy, Estimate):
        accuracy = Estimate.of_proportion(accuracy, len(scores))
    doubted, accuracy = _unlabelled(len(scores), accuracy, labelled)
    classes = scores.n_classes
    wrong = np.zeros(len(scores))
    wrong[doubted] = 1 - chances_right(scores.confidence[doubted], accuracy.value)
    errors = np.zeros((classes, classes), np.float32)
    start = 0
    for chunk in scores.chunks():
        rows = slice(start, start := start + len(chunk))
        present, position = np.unique(chunk.predictions, return_inverse=True)
        weights = (position == np.arange(len(present))[:, None]) * wrong[rows]
        errors[present] += weights.astype(scores.dtype) @ shares_if_wrong(chunk)
    predicted = np.bincount(scores.predictions, minlength=classes)
    sizes = np.bincount(scores.predictions[doubted], minlength=classes)
    lost, missed = _plausible_errors(errors, sizes, accuracy)
    right = predicted - np.vstack([errors.sum(axis=1), lost])
    counts = right + np.vstack([errors.sum(axis=0), missed])
    found = (predicted > 0) | (counts[0] >= 0.5)
    everywhere = np.ones(classes, bool)
    figures = (
        _intervals(counts, np.ones_like(counts), everywhere),
        _intervals(right, np.broadcast_to(predicted, right.shape), predicted > 0),
        _intervals(right, counts, found),
        _intervals(2 * right, predicted + counts, found),
    )
    return [
        ClassOutlook(
            name,
            int(predicted[column]),
            *(figure[column] and figure[column].value for figure in figures),
            *(figure[column] for figure in figures),
            tuple(
                Confusion(scores.classes[other], float(errors[column, other]))
                for other in np.argsort(-errors[column], kind="stable")[:MAX_CONFUSIONS]
                if errors[column, other] >= 0.5
            ),
        )
        for column, name in enumerate(scores.classes)
    ]


def _plausible_errors(
    errors: np.ndarray, sizes: np.ndarray, accuracy: Estimate
) -> tuple[np.ndarray, np.ndarray]:
    """(DRAWS, C) twice: how many of each class's predictions are wrong, and of its rows missed."""
    random, classes = np.random.default_rng(0), len(sizes)
    normal = random.normal(size=DRAWS) / Z90
    margin = np.where(normal < 0, accuracy.value - accuracy.low, accuracy.high - accuracy.value)
    accuracies = (accuracy.value + normal * margin).clip(0, 1)
    spread = 0.3 + 4 * (accuracy.high - accuracy.low)
    log_odds = _log_odds(1 - (errors.sum(axis=1) + 0.25) / (sizes + 0.5))
    log_odds = log_odds + spread * random.normal(size=(DRAWS, classes))
    lost = random.binomial(sizes, 1 - _with_mean(log_odds, accuracies, sizes))
    mixed = errors / (errors.sum(axis=1, keepdims=True) + EDGE) + 0.1 / classes
    np.fill_diagonal(mixed, 0)
    pull = random.gamma(spread**-2, size=(DRAWS, classes)) + EDGE
    missed = pull * (lost / (pull @ mixed.T) @ mixed)
    return lost, np.minimum(random.poisson(missed), lost.sum(axis=1, keepdims=True) - lost)


def _intervals(part: np.ndarray, whole: np.ndarray, shown: np.ndarray) -> list[Interval | None]:
    """For each column, the first row's ratio and the middle 90% of the other rows' ratios."""
    ratios = np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0).clip(0)
    low, high = np.quantile(ratios[1:], [0.05, 0.95], axis=0)
    bounds = np.stack([ratios[0], np.minimum(low, ratios[0]), np.maximum(high, ratios[0])], axis=1)
    return [
        Interval(*row) if show else None for row, show in zip(bounds.tolist(), shown, strict=True)
    ]


def check_target(target: float) -> None:
    """Refuse a target accuracy that is not a fraction."""
    if not 0 < target <= 1:
        raise InputError(f"The target accuracy is {target:g}. Give a fraction, such as 0.95.")


def safe_rows_to_check(
    confidence: np.ndarray, accuracy: Estimate, target: float, labelled: np.ndarray | None = None
) -> np.ndarray:
    """A mask of the least sure rows, without which the unlabelled rest should meet `target`.

    It plans for the interval's low end, as missing the target costs more than checking.
    """
    doubted, accuracy = _unlabelled(len(confidence), accuracy, labelled)
    check = np.zeros(len(confidence), bool)
    check[doubted] = rows_to_check(confidence[doubted], accuracy.low, target)
    return check


def rows_to_check(confidence: np.ndarray, accuracy: float, target: float) -> np.ndarray:
    """A mask of the fewest least-sure rows without which the rest are expected to meet `target`."""
    check_target(target)
    _, level_of, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    right = np.bincount(level_of, chances_right(confidence, accuracy))
    # The running mean only falls, and rows of equal confidence stand or fall together.
    return (np.cumsum(right) < target * np.cumsum(counts))[level_of]


def _unlabelled(
    rows: int, accuracy: Estimate, labelled: np.ndarray | None
) -> tuple[np.ndarray, Estimate]:
    """A mask of the rows that are not labelled, and the accuracy of those alone."""
    doubted = np.ones(rows, bool)
    if labelled is not None:
        doubted[labelled] = False
    errors = 1 - np.array([accuracy.value, accuracy.low, accuracy.high])
    return doubted, Estimate(*(1 - errors * rows / max(doubted.sum(), 1)).clip(0).tolist())


def _log_odds(chances: np.ndarray) -> np.ndarray:
    clipped = chances.clip(EDGE, 1 - EDGE)
    return np.log(clipped / (1 - clipped))


def _with_mean(
    log_odds: np.ndarray, means: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The chances, once each row of `log_odds` is shifted so that they have that row's mean."""
    weights = np.ones(log_odds.shape[1]) if weights is None else weights
    odds_against, shift = np.exp(-log_odds), np.zeros((len(means), 1))
    for step in 15 * 0.5 ** np.arange(BISECTIONS):
        chances = 1 / (1 + odds_against * np.exp(-shift))
        shift += step * np.sign(means * weights.sum() - chances @ weights)[:, None]
    return chances
