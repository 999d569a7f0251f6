"""Flagging classes that nobody named, and choosing the images to label, on the ready features.

python benchmarks/open_world.py [novelty] [labels] [--sets NAME ...]
"""

import argparse
from dataclasses import replace

import numpy as np
from harness import IMAGE_SETS, print_table
from ready_features import ReadySet
from sklearn.metrics import roc_auc_score

from surefoot.adapt import DefaultHead
from surefoot.adapt.novelty import THRESHOLD, Novelty
from surefoot.adapt.selection import choose_to_label

SEEDS = range(3)


def take(views, rows):
    return {view: features[rows] for view, features in views.items()}


def without(task, left_out):
    """The same pool, but these classes have neither examples nor names."""
    classes = np.setdiff1d(np.arange(len(task.classes)), left_out)
    rows = np.isin(task.labels, classes)
    return replace(
        task,
        classes=tuple(task.classes[c] for c in classes),
        examples=take(task.examples, rows),
        labels=np.searchsorted(classes, task.labels[rows]),
        groups=task.groups[rows],
        text=task.text[classes],
    )


def novelty_cell(data, shots):
    """AUROC and the share flagged over five disjoint fifths, and the share flagged with none."""
    figures = []
    order = np.random.default_rng(shots).permutation(len(data.stored["classes"]))
    for turn, left_out in enumerate(order[: 5 * (len(order) // 5)].reshape(5, -1)):
        task = without(data.task(shots, turn % 3), left_out)
        scores, foreign = Novelty.fit(task).score(task.pool), np.isin(data.truth, left_out)
        figures.append([roc_auc_score(foreign, scores), np.mean(scores[foreign] > THRESHOLD)])
    whole = data.task(shots, 0)
    return [*np.mean(figures, axis=0), np.mean(Novelty.fit(whole).score(whole.pool) > THRESHOLD)]


def novelty(sets):
    rows = []
    for shots in (0, 1, 4, 16):
        cells = np.array([novelty_cell(data, shots) for data in sets.values()])
        auroc, found, false = cells.mean(axis=0)
        rows.append(
            [shots, *(f"{x:.3f}" for x in (*cells[:, 0], auroc)), f"{found:.0%}", f"{false:.1%}"]
        )
    print_table(["Examples", *sets, "Mean AUROC", "Foreign flagged", "False alarms"], rows)


def fit_on(data, rows):
    """A task whose examples are these rows. Its pool is all the other training and test images."""
    rest = np.setdiff1d(np.arange(len(data.paths)), rows)
    examples, labels = take(data.views, rows), data.stored["labels"][rows].astype(int)
    task = data.task(0, 0)
    task = replace(task, examples=examples, labels=labels, groups=rows, pool=take(data.views, rest))
    return task, DefaultHead().fit(task)


def accuracy(data, rows):
    scores = fit_on(data, rows)[1].predict(take(data.views, data.test))
    return 100 * np.mean(scores.predictions == data.truth)


def chosen(data, rounds, per_class):
    """Training images as `label_next` ranks them, starting from names alone."""
    rows = np.zeros(0, int)
    for _ in range(rounds):
        task, head = fit_on(data, rows)
        free = np.setdiff1d(np.flatnonzero(~data.test), rows)
        views, known = take(data.views, free), Novelty.fit(task)
        count = per_class * len(task.classes) // rounds
        picks = choose_to_label(
            known.space.project(views), known.examples, head.predict(views), count
        )
        rows = np.concatenate([rows, free[picks]])
    return rows


def at_random(data, per_class, seed):
    order = np.random.default_rng(seed).permutation(np.flatnonzero(~data.test))
    labels = data.stored["labels"][order]
    return np.concatenate([order[labels == c][:per_class] for c in np.unique(labels)])


def labels(sets):
    figures = {
        name: [
            *(np.mean([accuracy(data, at_random(data, n, s)) for s in SEEDS]) for n in (4, 8)),
            *(accuracy(data, chosen(data, rounds, 4)) for rounds in (1, 4)),
        ]
        for name, data in sets.items()
    }
    figures["Mean"] = np.mean(list(figures.values()), axis=0)
    print_table(
        ["Set", "4 random", "8 random", "4 chosen at once", "4 chosen in four rounds"],
        [[name, *(f"{x:.1f}" for x in cells)] for name, cells in figures.items()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["novelty", "labels"])
    parser.add_argument("--sets", nargs="+", default=IMAGE_SETS)
    options = parser.parse_args()
    for part in options.parts:
        {"novelty": novelty, "labels": labels}[part]({n: ReadySet(n) for n in options.sets})
