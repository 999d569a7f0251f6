"""From a task to a fixed function: self-train once in full, then once for each fold."""

from dataclasses import dataclass, replace

import numpy as np

from surefoot._utils.rows import sigmoid
from surefoot.adapt.accuracy import MIN_EVIDENCE
from surefoot.adapt.default.confidence import (
    chance_log_odds,
    describe_answers,
    probabilities,
    shift_spread,
)
from surefoot.adapt.default.problem import Problem, Rows
from surefoot.adapt.default.readout import Readout
from surefoot.adapt.default.self_training import Outcome, self_train
from surefoot.adapt.default.weights import Weights
from surefoot.adapt.folds import held_out_folds
from surefoot.adapt.neighbours import independence
from surefoot.adapt.space import Space
from surefoot.adapt.task import Task, Views, zero_shot_logits
from surefoot.adapt.validation import Validation, matched_groups, proximity_across

DOMINANT = 2 / 3  # of the pool, won by one name
DOMINANT_SPREAD = 2.5  # times the usual: nearly all such answers are right, or nearly none


@dataclass(frozen=True)
class Fitted:
    """All that prediction needs.

    Attributes:
        weights: Kept, so that a stored model's answers never change.
        labels: The class of each of `readout.points`: given, or else predicted.
        shift: What the held-out examples add to every log-odds of being right.
    """

    space: Space
    readout: Readout
    weights: Weights
    validation: Validation
    labels: np.ndarray
    shift: float


def name_logits(task: Task, views: Views) -> np.ndarray:
    """(N, C) zero-shot logits, which are 0 without the embedding."""
    if "embedding" not in views:
        return np.zeros((len(next(iter(views.values()))), len(task.classes)), np.float32)
    return zero_shot_logits(views, task.text, task.logit_scale)


def lay_out(task: Task) -> tuple[Space, Rows]:
    """The task's space, and its examples and pool in it."""
    # With fewer images than classes, the pool's shares and votes are noise.
    used = slice(None if len(next(iter(task.pool.values()))) >= len(task.classes) else 0)
    seen = {view: np.vstack([rows, task.pool[view][used]]) for view, rows in task.examples.items()}
    space = Space.fit(seen)
    return space, Rows.of(
        space.project(seen), space.remoteness(seen), name_logits(task, seen), len(task.labels)
    )


@np.errstate(invalid="ignore")  # BLAS now and then flags finite products; Scores refuses real NaN
def fit_task(task: Task, weights: Weights) -> tuple[Fitted, np.ndarray | None]:
    """The function, and the probabilities of each example while held out, if any can be."""
    (space, rows), count = lay_out(task), len(task.labels)
    groups = matched_groups(rows.points[:count], task.labels, task.groups, rows.points[count:])
    prior = _fixed_shares(task, rows)
    problem, examples = rows.problem(np.arange(count), task.labels, groups, prior)
    outcome = self_train(problem, weights.schedule)
    if prior is not None and task.prior is None:
        weights = _no_surer_than_with_free_shares(weights, problem, outcome)
    labels = np.r_[task.labels, outcome.logits[count:].argmax(axis=1)]
    readout = Readout.of(rows, examples, outcome)
    fitted = Fitted(space, readout, weights, Validation.none(), labels, 0.0)
    folds = held_out_folds(task.labels, groups) if count else []
    if not folds:
        return fitted, None

    held = np.concatenate([np.flatnonzero(fold) for fold in folds])
    results = (_hold_out(rows, task.labels, groups, prior, weights, fold) for fold in folds)
    logits, answers = map(np.concatenate, zip(*results, strict=True))
    classes = len(task.classes)
    validation = Validation(
        chance_log_odds(answers, weights.chance, classes),
        logits.argmax(axis=1) == task.labels[held],
        task.labels[held],
        independence(groups)[held],
        proximity_across(rows.points[:count], groups),
    )
    # With no pool, the images to come are taken to be like the examples.
    judged = labels[count:] if len(labels) > count else task.labels
    shares = np.bincount(judged, minlength=classes) / len(judged)
    proximity = problem.mass @ problem.similarity if len(labels) > count else 1.0
    worth = validation.weights(shares, float(proximity))
    shift = float(validation.shift_range(worth, shift_spread(answers, weights.spread))[1])
    # An example that its class cannot spare gets no opinion.
    held_out = np.full((count, classes), 1 / classes, np.float32)
    # A handful of held-out examples must not excuse their own errors by lowering every confidence.
    excused = shift if worth.sum() >= MIN_EVIDENCE else max(shift, 0)
    held_out[held] = probabilities(logits, sigmoid(validation.log_odds + excused))
    return replace(fitted, validation=validation, shift=shift), held_out


def _fixed_shares(task: Task, rows: Rows) -> np.ndarray | None:
    """The user's, or the names' if nothing else would stop one large class from being split up."""
    if task.prior is not None:
        return task.prior.astype(np.float32)
    if len(task.labels) or not len(rows.points):
        return None
    votes = np.bincount(rows.zero_shot.argmax(axis=1), minlength=len(task.classes))
    return (
        (votes / votes.sum()).astype(np.float32) if votes.max() > DOMINANT * votes.sum() else None
    )


def _no_surer_than_with_free_shares(weights: Weights, problem: Problem, fixed: Outcome) -> Weights:
    """A name may win the pool by bias alone, so answers held to its share gain no confidence."""

    def skill(outcome: Outcome) -> float:
        described = describe_answers(
            outcome.logits, problem.signals, problem.similarity, outcome.inputs
        )
        return float(weights.chance(described)["log_odds"].mean())

    excess = max(
        skill(fixed) - skill(self_train(replace(problem, prior=None), weights.schedule)), 0
    )
    chance = replace(weights.chance, intercept=weights.chance.intercept - excess)
    spread = replace(weights.spread, intercept=weights.spread.intercept + np.log(DOMINANT_SPREAD))
    return replace(weights, chance=chance, spread=spread)


def _hold_out(
    rows: Rows,
    labels: np.ndarray,
    groups: np.ndarray,
    prior: np.ndarray | None,
    weights: Weights,
    fold: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Repeat all of self-training with some examples as unlabelled images, and read those."""
    held, shown = np.flatnonzero(fold), np.flatnonzero(~fold)
    problem, _ = rows.problem(shown, labels[shown], groups[shown], prior)
    outcome = self_train(problem, weights.schedule)
    logits, signals = outcome.logits[held], problem.signals[:, :, held]
    return logits, describe_answers(logits, signals, problem.similarity[held], outcome.inputs)
