"""Cross-validation splits of a few labelled examples."""

from dataclasses import replace

import numpy as np

from surefoot.adapt.task import Task

FOLDS = 4  # at four shots, each fold holds out one example of each class
MAX_HELD_OUT = 0.7  # of a class. A fit on the sliver that is left would say nothing of the whole


def held_out_folds(labels: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    """Disjoint masks of examples to hold out. None splits a group or takes most of a class.

    An example that cannot be spared is in no mask, so one shot a class gives an empty list.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    totals = np.bincount(labels)
    held = np.zeros((FOLDS, len(totals)), int)
    fold_of = np.full(len(labels), -1)
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    for rows in sorted(members, key=len, reverse=True):
        counts = np.bincount(labels[rows], minlength=len(totals))
        allowed = np.flatnonzero((held + counts <= MAX_HELD_OUT * totals).all(axis=1))
        if len(allowed):
            fold = allowed[np.lexsort((held[allowed].sum(axis=1), held[allowed] @ counts))[0]]
            held[fold] += counts
            fold_of[rows] = fold
    return [fold_of == fold for fold in range(FOLDS) if held[fold].any()]


def keep_examples(task: Task, rows: np.ndarray) -> Task:
    """The same task with only some of its examples."""
    examples = {view: features[rows] for view, features in task.examples.items()}
    return replace(task, examples=examples, labels=task.labels[rows], groups=task.groups[rows])
