"""Accuracy and ECE on int8 features, against `transformers`' ready float32 features.

python benchmarks/precision.py [SET ...]
"""

import sys
from dataclasses import replace

import numpy as np
from harness import IMAGE_SETS, print_table
from ready_features import ReadySet

from surefoot import metrics
from surefoot.adapt import DefaultHead
from surefoot.classifier import Settings
from surefoot.classifier.fitting import image_towers
from surefoot.classifier.shortcut import cheapest_towers, restricted
from surefoot.encode.encoder import Encoder


def graded(task, truth):
    scores = DefaultHead().fit(task).predict(task.pool)
    return 100 * np.mean(scores.predictions == truth), 100 * metrics.ece(scores, truth)


def row(name):
    data = ReadySet(name)
    paths = [str(data.root / path) for path in data.paths]
    towers = image_towers(Settings(), paths, [])
    int8 = Encoder(towers, precision="int8").features(paths)
    cells = [
        np.array(
            [[graded(data.task(n, s, **views), data.truth) for s in range(3)] for n in (1, 4, 16)]
        )
        for views in ({}, int8)
    ]
    fast, kept = [], []
    for task in (data.task(16, seed, **int8) for seed in range(3)):
        chosen = cheapest_towers(towers, replace(task, pool={v: x[:0] for v, x in int8.items()}))
        fast.append(graded(restricted(task, chosen), data.truth))
        kept.append("both" if len(chosen) > 1 else chosen[0].kind)
    means = [c.mean(axis=(0, 1)) for c in cells] + [c[-1].mean(axis=0) for c in cells]
    return [
        name,
        *(f"{a:.1f} / {e:.1f}" for a, e in [*means, np.mean(fast, axis=0)]),
        ", ".join(kept),
    ]


if __name__ == "__main__":
    header = ["Set", "fp32", "int8", "fp32, 16", "int8, 16", "--fast, 16", "--fast kept"]
    print_table(header, map(row, sys.argv[1:] or IMAGE_SETS))
