"""How good the labels are now, and whether that meets the user's targets."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surefoot.estimate import Estimate
from surefoot.estimate.result import Evidence
from surefoot.report.words import count
from surefoot.review.answers import Answers, Prediction
from surefoot.review.fit import Fit
from surefoot.review.measurement import OpenRows, Trials, measure_accuracy, measure_missed

MIN_TRIALS = 10  # with fewer, the classifier's own estimate says more
MIN_DRAWN = 10  # before any target counts as reached

Asked = list[tuple[Prediction, str | None]]


@dataclass(frozen=True)
class Standing:
    """The labels of the whole folder, in which every answer counts as right.

    Attributes:
        accuracy: With its 90% interval. Its evidence has the cause "measured" once it is.
        floor: The highest target accuracy that counts as reached.
        missed: With a background class, the share of all else that is taken for it unchecked.
        reached: For "accuracy" and "recall", if they have a target: whether it is safely met.
    """

    accuracy: Estimate
    floor: float
    missed: Estimate | None
    reached: dict[str, bool]


def assess(fit: Fit, answers: Answers, fingerprint: str, settings: dict[str, Any]) -> Standing:
    """The standing of a fit under these answers, in the review of the run with `fingerprint`."""
    asked = [
        (fit.updated(name, made, answers), label)
        for name, label in answers.labels.items()
        if (made := answers.predictions.get(name)) and made.run == fingerprint
    ]
    settled = fit.questions.run.labelled & ~_mask(fit, fit.learned) | _mask(fit, answers.labelled)
    accuracy, floor = _accuracy(fit, asked, settled, fit.classes(answers))
    missed, ceiling = _missed(fit, asked, answers, settings.get("background"))
    reached = {
        metric: bool(bound >= target)
        for metric, bound in (("accuracy", floor), ("recall", 1 - ceiling))
        if (target := settings.get(f"target_{metric}"))
    }
    return Standing(accuracy, floor, missed, reached)


def _accuracy(
    fit: Fit, asked: Asked, settled: np.ndarray, classes: list[str]
) -> tuple[Estimate, float]:
    run = fit.questions.run
    if settled.all() and not fit.unseen:
        return Estimate(1.0, 1.0, 1.0, _measured("Every image has an answer.")), 1.0
    answered = [made for made, label in asked if label is not None]
    if len(answered) < MIN_TRIALS or settled.all():
        return run.accuracy, 0.0
    column = {name: index for index, name in enumerate(classes)}
    trials = Trials(
        predicted=np.array([column.get(made.label, -1) for made, _ in asked]),
        confidence=np.array([made.confidence for made, _ in asked]),
        right=np.array([label and label == made.label for made, label in asked], float),
        learned=np.array([made.learned for made, _ in asked]),
        level=np.array([made.level for made, _ in asked]),
        drawn=np.array([made.chance is not None for made, _ in asked]),
    )
    sizes = np.bincount(fit.questions.bursts[~settled])
    independent = sizes.sum() ** 2 / (sizes @ sizes)  # a burst is right or wrong as a whole
    predicted = np.array([column[name] for name in classes])[run.scores.predictions[~settled]]
    rows = OpenRows(
        predicted, run.scores.confidence[~settled], len(fit.learned), fit.level, independent
    )
    rest, floor = measure_accuracy(trials, rows)
    share = float(settled.sum() / (len(settled) + fit.unseen))
    value, low, high, floor = (x + share * (1 - x) for x in (*rest.bounds().values(), floor))
    drawn = sum(made.chance is not None for made in answered)
    reason = f"Measured on {count(len(answered), 'answer')}, {drawn:,} of them drawn at random."
    if skips := len(asked) - len(answered):
        reason += f" The interval allows for {count(skips, 'skip')}."
    return Estimate(value, low, high, _measured(reason)), floor if drawn >= MIN_DRAWN else share


def _missed(
    fit: Fit, asked: Asked, answers: Answers, background: str | None
) -> tuple[Estimate | None, float]:
    """The missed share, and a safe ceiling on it once nothing is left to check."""
    questions, stated = fit.questions, fit.questions.run.missed
    if questions.discards is None or stated is None:
        return None, 1.0
    unanswered = questions.open_rows(answers.labelled) & (questions.discards.places >= 0)
    left = len(np.unique(questions.bursts[unanswered & questions.discarded]))
    drawn = [label for made, label in asked if made.chance and made.discarded]
    hits = np.array([label and label != background for label in drawn], float)
    measured, ceiling = measure_missed(hits, left, questions.discards.found)
    if fit.unseen or (unanswered & ~questions.discarded).any():
        ceiling = 1.0
    # So few images are missed that it takes hundreds of draws to say more than the classifier.
    if not drawn or measured.value <= stated.high < measured.high:
        return stated, ceiling
    reason = f"Measured on {count(len(drawn), 'random draw')} from the background."
    return replace(measured, evidence=_measured(reason)), ceiling


def _mask(fit: Fit, names: Iterable[str]) -> np.ndarray:
    rows, mask = fit.questions.rows, np.zeros(len(fit.questions.rows), bool)
    mask[[rows[name] for name in names if name in rows]] = True
    return mask


def _measured(reason: str) -> Evidence:
    return Evidence(cause="measured", reason=reason)
