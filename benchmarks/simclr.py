"""What SimCLR adds to its starting ResNet: python benchmarks/simclr.py [SET]

SimCLR sees the test images without their labels, as under `classify --ssl simclr`. The cache
holds the run, so the script may be stopped and started again.
"""

import sys
from dataclasses import replace
from itertools import compress
from statistics import fmean

import numpy as np

from benchmarks.harness import print_table
from benchmarks.ready_features import ReadySet
from surefoot import progress
from surefoot.classifier.methods import create_head
from surefoot.cli.progress_bars import draw
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ResNetTower
from surefoot.train.simclr import Schedule, simclr_tower

SHOTS = (1, 4, 16)
HEADS = ("linear-probe", "svl-adapter", "svl-adapter-auto")


def accuracies(data, method, features=None):
    """Means of three seeds, with a ResNet's features in place of the view that the head learns."""

    def accuracy(shots, seed):
        task = data.task(shots, seed, **({} if features is None else {"ssl": features}))
        if method == "linear-probe":  # it reads the view "embedding", and the names are no use
            no_names = np.zeros((len(task.classes), features.shape[1]))
            task = replace(data.task(shots, seed, embedding=features), text=no_names)
        return (create_head(method).fit(task).predict(task.pool).predictions == data.truth).mean()

    means = [fmean(accuracy(shots, seed) for seed in range(3)) for shots in SHOTS]
    return " / ".join(f"{100 * mean:.1f}" for mean in means)


def main(name="eurosat"):
    data = ReadySet(name)
    paths = [str(data.root / path) for path in data.paths]
    tuned = simclr_tower(list(compress(paths, data.test)), Schedule())
    rows = []
    for title, tower in (
        ("Starting ResNet", ResNetTower(tuned.checkpoint)),
        ("Starting ResNet", ResNetTower(tuned.checkpoint, settings=tuned.settings)),
        ("After SimCLR", tuned),
    ):
        features = Encoder([tower]).features(paths)["ssl"]
        size = tower.preprocessing().size[0]
        rows.append([f"{title}, {size} pixels", *(accuracies(data, m, features) for m in HEADS)])
    print_table(["Accuracy at 1 / 4 / 16 shots", *HEADS], rows)
    print("tip-adapter:", accuracies(data, "tip-adapter"))
    print("tip-adapter-f:", accuracies(data, "tip-adapter-f"))


if __name__ == "__main__":
    with progress.listening(draw):
        main(*sys.argv[1:])
