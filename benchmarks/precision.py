"""Accuracy and ECE in int8 and with --fast, against `transformers`' ready float32 features.

    python benchmarks/precision.py [SET ...]

The second table magnifies int8's error, to show how much of it costs how much accuracy.
"""

import sys

import numpy as np

from benchmarks.harness import IMAGE_SETS, print_table
from benchmarks.ready_features import ReadySet
from surefoot import Classifier, metrics
from surefoot.adapt import DefaultHead
from surefoot.classifier import Settings
from surefoot.classifier.fitting import image_towers
from surefoot.classifier.precision import relative_error
from surefoot.encode.encoder import Encoder

SEEDS, MAGNIFIED = range(3), (1, 2, 3, 5)


def graded(scores, truth):
    return 100 * np.mean(scores.predictions == truth), 100 * metrics.ece(scores, truth)


def on_features(data, views, shots):
    tasks = (data.task(shots, seed, **views) for seed in SEEDS)
    return np.mean([graded(DefaultHead().fit(t).predict(t.pool), data.truth) for t in tasks], 0)


def fast(data, seed):
    classifier = Classifier(fast=True, template=data.template)
    found = classifier.classify(data.root / "test", data.root / f"shots-16-seed-{seed}.csv")
    truth = [found.scores.classes.index(path.split("/")[0]) for path in found.paths]
    return graded(found.scores, np.array(truth)), " and ".join(classifier.summary_.encoders)


def rows(name):
    data = ReadySet(name)
    paths = [str(data.root / path) for path in data.paths]
    int8 = Encoder(image_towers(Settings(), paths, []), precision="int8").features(paths)
    cells = [[on_features(data, views, shots) for shots in (1, 4, 16)] for views in ({}, int8)]
    figures, kept = zip(*(fast(data, seed) for seed in SEEDS), strict=True)
    means = [*np.mean(cells, axis=1), cells[0][-1], cells[1][-1], np.mean(figures, axis=0)]
    losses = []
    for times in MAGNIFIED:
        views = {view: x + times * (int8[view] - x) for view, x in data.views.items()}
        loss = cells[0][1][0] - on_features(data, views, 4)[0]
        losses.append(f"{relative_error(views, views, data.views):.2f} / {loss:.1f}")
    return [name, *(f"{a:.1f} / {e:.1f}" for a, e in means), "; ".join(kept)], [name, *losses]


if __name__ == "__main__":
    accuracy, errors = zip(*map(rows, sys.argv[1:] or IMAGE_SETS), strict=True)
    header = ["Set", "fp32", "int8", "fp32, 16", "int8, 16", "--fast, 16", "--fast ran"]
    print_table(header, accuracy)
    print_table(["Error / points lost at 4 shots", *(f"{k}×" for k in MAGNIFIED)], errors)
