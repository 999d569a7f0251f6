"""What the class names say of an image, and whether to listen."""

import numpy as np

from surefoot._utils.rows import sigmoid
from surefoot.adapt.task import Task, Views
from surefoot.adapt.zero_shot import zero_shot_logits

NAME_UNIT = 4.0  # zero-shot logits are divided by this, to be of the size of the other signals
CONVINCING = 2.2  # standard deviations above names dealt out at random
STEEPNESS = 3.0


def name_signal(logits: np.ndarray) -> np.ndarray:
    """Zero-shot logits, less each row's mean, in the units that self-training uses."""
    return (logits - logits.mean(axis=1, keepdims=True)) / NAME_UNIT


def names_of(task: Task, views: Views) -> np.ndarray:
    """(N, C) as `name_signal` gives it, and 0 without the embedding."""
    if "embedding" not in views:
        return np.zeros((len(next(iter(views.values()))), len(task.classes)), np.float32)
    return name_signal(zero_shot_logits(views, task.text, task.logit_scale))


def name_trust(task: Task) -> np.ndarray:
    """From 0 to 1: how clearly the names match their own examples better than shuffled ones do.

    Meaningless names still prefer some clusters, and self-training would follow them. Where a
    class has no example the names are all there is, so they are trusted.
    """
    classes = len(task.classes)
    shots = np.bincount(task.labels, minlength=classes)
    if not shots.all():
        return np.ones(1, np.float32)
    match = np.zeros((classes, classes))
    np.add.at(match, task.labels, names_of(task, task.examples))
    match /= shots[:, None]
    match -= match.mean(axis=0)
    # The trace over its standard deviation under all permutations, which is at most C - 1.
    score = match.trace() / (np.sqrt(np.square(match).sum() / (classes - 1)) + 1e-9)
    bar = min(CONVINCING, 0.6 * (classes - 1))
    return sigmoid(np.array([STEEPNESS * (score - bar)], np.float32))
