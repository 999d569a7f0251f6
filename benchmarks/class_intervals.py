"""Whether the class table's intervals and --target-accuracy hold for the default head.

    python -m benchmarks.class_intervals FEATURES

FEATURES has SET.npz for each field set. Each set is judged by weights that never saw it.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.harness import FIELD_SETS, print_table
from benchmarks.ready_features import ReadySet
from surefoot.estimate import Outlook

TARGETS = (0.8, 0.9, 0.95)
RUNS = [(0, 0), *((shots, seed) for shots in (1, 4, 16) for seed in range(3))]


def runs(ready):
    """The scores and the estimate of each run on a set."""
    for shots, seed in RUNS:
        task = ready.task(shots, seed)
        head = ready.head().fit(task)
        scores = head.predict(task.pool)
        yield scores, head.accuracy(scores, task.pool)


def figures(scores, accuracy, truth):
    outlook, right = Outlook.of(scores, accuracy), scores.predictions == truth
    true, predicted, found = (
        np.bincount(columns, minlength=scores.n_classes)
        for columns in (truth, scores.predictions, truth[right])
    )
    row = {"Accuracy covered": accuracy.low <= right.mean() <= accuracy.high}
    for name, part, whole in (
        ("count", true, np.ones_like(true)),
        ("precision", found, predicted),
        ("recall", found, true),
    ):
        spans = [getattr(one, f"{name}_interval") for one in outlook.classes]
        low, high = np.array([(s.low, s.high) if s else (0, 0) for s in spans])[whole > 0].T
        value = part[whole > 0] / whole[whole > 0]
        row[f"{name} covered"] = np.mean((low <= value) & (value <= high))
    row["Recall's width"] = np.mean(high - low)
    for target in TARGETS:
        check = outlook.to_check(target)
        row[f"{target:.0%} met"] = check.all() or right[~check].mean() >= target
        row[f"Checked for {target:.0%}"] = check.mean()
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path)
    folder, means = parser.parse_args().features, {}
    for name in FIELD_SETS:
        ready = ReadySet(name, folder)
        rows = [figures(*run, ready.truth) for run in runs(ready)]
        means[name] = np.mean([list(row.values()) for row in rows], axis=0)
    means["Mean"] = np.mean(list(means.values()), axis=0)
    print_table(
        ["Set", *rows[0]], ([name, *(f"{100 * x:.0f}" for x in row)] for name, row in means.items())
    )


if __name__ == "__main__":
    main()
