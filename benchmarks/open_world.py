"""Flagging classes that nobody named, and choosing the images to label, on the ready features.

python -m benchmarks.open_world [novelty] [labels] [--sets NAME ...]
"""

import argparse
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.harness import IMAGE_SETS, print_table
from benchmarks.ready_features import ReadySet
from surefoot.adapt import DefaultHead
from surefoot.openset.novelty import THRESHOLD, Novelty
from surefoot.openset.selection import choose_to_label

SEEDS = (10, 11)  # not those on which the rule was chosen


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


class Labelling:
    """Half of a set's images may be labelled, and the other half grade the result."""

    def __init__(self, data, seed):
        self.data, self.truth = data, data.stored["labels"].astype(int)
        order = np.random.default_rng(seed).permutation(len(self.truth))
        self.open, self.graded = np.array_split(order, 2)

    def fit(self, rows):
        views, rest = self.data.views, np.delete(np.arange(len(self.truth)), rows)
        shown = {"examples": take(views, rows), "labels": self.truth[rows], "groups": rows}
        task = replace(self.data.task(0, 0), pool=take(views, rest), **shown)
        return task, DefaultHead().fit(task)

    def accuracy(self, rows):
        scores = self.fit(rows)[1].predict(take(self.data.views, self.graded))
        return 100 * np.mean(scores.predictions == self.truth[self.graded])

    def at_random(self, per_class):
        labels = self.truth[self.open]
        return np.concatenate([self.open[labels == c][:per_class] for c in np.unique(labels)])

    def chosen(self, *rounds):
        """As `label_next` ranks them, from names alone, with so many a class in each round."""
        rows = np.zeros(0, int)
        for per_class in rounds:
            (task, head), free = self.fit(rows), np.setdiff1d(self.open, rows)
            views, known = take(self.data.views, free), Novelty.fit(task)
            images, count = known.space.project(views), per_class * len(task.classes)
            picks = choose_to_label(images, known.examples, head.predict(views), count)
            rows = np.concatenate([rows, free[picks]])
        return rows

    def figures(self):
        choices = self.at_random(4), self.at_random(8), self.chosen(4), self.chosen(2, 1, 1)
        return [self.accuracy(rows) for rows in choices]


def labels(sets):
    figures = {
        name: np.mean([Labelling(data, seed).figures() for seed in SEEDS], axis=0)
        for name, data in sets.items()
    }
    figures["Mean"] = np.mean(list(figures.values()), axis=0)
    print_table(
        ["Set", "4 random", "8 random", "4 chosen at once", "4 chosen in rounds of 2, 1 and 1"],
        [[name, *(f"{x:.1f}" for x in cells)] for name, cells in figures.items()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["novelty", "labels"])
    parser.add_argument("--sets", nargs="+", default=IMAGE_SETS)
    options = parser.parse_args()
    for part in options.parts:
        {"novelty": novelty, "labels": labels}[part]({n: ReadySet(n) for n in options.sets})
