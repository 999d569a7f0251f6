"""From a task to a fixed function: self-train once in full, then once for each fold."""

from dataclasses import dataclass, replace

import numpy as np

from surefoot._utils.rows import row_dots, sigmoid
from surefoot.adapt.default import networks
from surefoot.adapt.default.accuracy import Familiar
from surefoot.adapt.default.confidence import (
    SHIFTS,
    chance_log_odds,
    log_likelihoods,
    probabilities,
    shift_range,
)
from surefoot.adapt.default.names import name_trust, names_of
from surefoot.adapt.default.pool import is_safe
from surefoot.adapt.default.problem import Rows
from surefoot.adapt.default.readout import Readout, left_out, linear_map
from surefoot.adapt.default.rounds import self_train
from surefoot.adapt.default.sides import Sides
from surefoot.adapt.default.space import Affine, Space, copy_counts, fingerprints, principal_map
from surefoot.adapt.folds import held_out_folds
from surefoot.adapt.task import Task, is_mixed

# Examples are chosen by people, and are never quite a sample of the pool. However many are held
# out, they count as no more than this many random labels.
MAX_EVIDENCE = 400


@dataclass(frozen=True)
class Fitted:
    """All that prediction needs.

    Attributes:
        linear: From joined rows to what `readout` takes.
        judge: The confidence network, kept so that a stored model's answers never change.
        prints: The fingerprints of the fitted rows.
        own_votes: (rows, C) what each pool row added to its own echo. Prediction takes that back,
            so that a pool image is no surer than a new one.
        log_likelihood: Of each shift in log-odds, on the held-out examples.
        shift: The shift that is applied.
    """

    space: Space
    name_trust: np.ndarray
    linear: Affine
    sides: Sides
    readout: Readout
    judge: dict[str, np.ndarray]
    familiar: Familiar
    prints: np.ndarray
    own_votes: np.ndarray
    log_likelihood: np.ndarray
    shift: np.ndarray


@np.errstate(invalid="ignore")  # BLAS now and then flags finite products; Scores refuses real NaN
def fit_task(task: Task) -> tuple[Fitted, np.ndarray | None]:
    """The function, and the probabilities of each example while held out, if any can be."""
    if not is_safe(task):
        task = replace(task, pool={view: rows[:0] for view, rows in task.pool.items()})
    trust = name_trust(task)
    space, to_axes, rows, prints = _lay_out(task, trust)
    shown = len(task.labels)
    linear, sides, readout, own_votes, labels = _fit_all(task, rows)
    shares = np.bincount(labels[shown:], rows.copies[shown:], len(task.classes))
    held_out, log_likelihood, shift = _cross_validate(task, rows, shares)
    familiar = Familiar.of(prints, labels, len(task.classes))
    function = (
        space,
        trust,
        to_axes.then(linear),
        sides.after(to_axes),
        readout,
        _network("confidence", task),
    )
    return Fitted(*function, familiar, prints, own_votes, log_likelihood, shift), held_out


def _network(name: str, task: Task) -> dict[str, np.ndarray]:
    shots = np.bincount(task.labels, minlength=len(task.classes))
    return networks.shipped(name, mixed=is_mixed(shots > 0))


def _lay_out(task: Task, trust: np.ndarray) -> tuple[Space, Affine, Rows, np.ndarray]:
    seen = {view: np.concatenate([rows, task.pool[view]]) for view, rows in task.examples.items()}
    space = Space.fit(seen)
    joined, remoteness = space.join(seen)
    prints = fingerprints(joined)
    # Near copies in the pool would vouch for each other, so one stands for them all.
    copies = copy_counts(prints)
    copies[: len(task.labels)] = 1
    kept = copies > 0
    names, joined = trust * names_of(task, seen)[kept], joined[kept]
    del seen
    to_axes, variances = principal_map(joined)
    squares = row_dots(joined, joined)
    rows = Rows(to_axes(joined), variances, squares, remoteness[kept], names, copies[kept])
    return space, to_axes, rows, prints[kept]


def _fit_all(task: Task, rows: Rows) -> tuple[Affine, Sides, Readout, np.ndarray, np.ndarray]:
    shown = np.arange(len(task.labels))
    problem, ridge, sides = rows.pose(shown, task.labels, task.groups, task.prior)
    outcome = self_train(problem, _network("rounds", task))
    echo = outcome.echo_weights @ problem.directions.T + outcome.echo_means
    own_votes = ((echo - outcome.echo) * problem.free).T.astype(np.float16)
    labels = outcome.logits.argmax(axis=0)
    labels[shown] = task.labels
    return (
        linear_map(problem, outcome, ridge),
        sides,
        Readout.of(problem, outcome),
        own_votes,
        labels,
    )


def _cross_validate(
    task: Task, rows: Rows, shares: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """Held-out probabilities, how well each shift explains them, and the shift to apply."""
    folds = held_out_folds(task.labels, task.groups) if len(task.labels) else []
    if not folds:
        return None, np.zeros(len(SHIFTS)), np.zeros(1)
    held = np.concatenate([np.flatnonzero(fold) for fold in folds])
    results = zip(*(_hold_out(task, rows, fold) for fold in folds), strict=True)
    logits, signs = map(np.concatenate, results)
    classes, labels = len(task.classes), task.labels[held]
    log_odds, log_doubt = chance_log_odds(signs, _network("confidence", task), classes)
    weights = _evidence(labels, task.groups[held], shares)
    log_likelihood = log_likelihoods(log_odds, logits.argmax(axis=1) == labels, weights)
    shift = shift_range(log_doubt, log_likelihood)[1]
    # An example that its class cannot spare gets no opinion.
    held_out = np.full((len(task.labels), classes), 1 / classes, np.float32)
    held_out[held] = probabilities(logits, sigmoid(log_odds + shift))
    return held_out, log_likelihood, np.array([shift])


def _hold_out(task: Task, rows: Rows, fold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Repeat all of self-training with some examples as unlabelled images, and read those."""
    held, shown = np.flatnonzero(fold), np.flatnonzero(~fold)
    problem, _, _ = rows.pose(shown, task.labels[shown], task.groups[shown], task.prior)
    outcome = self_train(problem, _network("rounds", task))
    return Readout.of(problem, outcome)(*left_out(problem, outcome, held))


def _evidence(labels: np.ndarray, groups: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What each held-out example is worth, in random labels from the pool."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    independent = sizes[group_of] ** -0.5  # frames of one camera are partly one observation
    importance = (shares[labels] + 1) / np.bincount(labels, independent)[labels]
    importance *= (independent @ importance) / (independent @ importance**2)
    covered = (shares + 1)[np.unique(labels)].sum() / (shares + 1).sum()
    weights = independent * importance * covered
    return weights / (1 + weights.sum() / MAX_EVIDENCE)
