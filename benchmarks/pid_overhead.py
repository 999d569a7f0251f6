"""What the controller and its validation passes add to training time.

    python -m benchmarks.pid_overhead [NETWORK [TRAINING_IMAGES [ROUNDS]]]

Epochs of cross-entropy with no validation at all alternate with epochs under the controller.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks.harness import print_table
from surefoot.train.dataset import Dataset
from surefoot.train.loop import Training
from surefoot.train.network import preprocessing_for
from surefoot.train.recipe import Recipe

CLASSES = tuple(map(str, range(100)))


class Unvalidated(Training):
    def validate(self, rows):
        return torch.zeros(len(rows), len(CLASSES))


def main(model="small", images=5000, rounds=20):
    images, rounds = int(images), int(rounds)
    random, total = np.random.default_rng(0), images * 5 // 4
    pixels = random.integers(256, size=(total, 32, 32, 3), dtype=np.uint8)
    labels, rows = random.integers(100, size=total), np.split(np.arange(total), [images, total])
    recipe = Recipe(model=model, epochs=rounds + 1, batch_size=100)
    data = Dataset(CLASSES, preprocessing_for(recipe), pixels, labels, *rows, digest="")
    # A β away from 1 keeps the compensation at work.
    runs = (
        Unvalidated(data, replace(recipe, loss="cross-entropy")),
        Training(data, replace(recipe, beta=3.0)),
    )

    def seconds(run):
        start = time.perf_counter()
        run.train_epoch(lambda _: None)
        return time.perf_counter() - start

    _warm_up, *pairs = ([seconds(run) for run in runs] for _ in range(rounds + 1))
    plain, controlled = np.mean(pairs, axis=0)
    print_table(
        ["Network", "Images a second, plain", "With the controller", "Added time"],
        [
            [
                model,
                f"{images / plain:,.0f}",
                f"{images / controlled:,.0f}",
                f"{controlled / plain - 1:.1%}",
            ]
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
