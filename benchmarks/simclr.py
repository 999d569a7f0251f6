"""What SimCLR adds to SVL-Adapter and to the default head: python -m benchmarks.simclr SET

SimCLR sees the test images without their labels, as under `classify --ssl simclr`. The cache
holds the run, so the script may be stopped and started again.
"""

import argparse
from itertools import compress
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, print_table
from benchmarks.ready_features import ReadySet
from surefoot.classifier.methods import create_head
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ResNetTower
from surefoot.train.simclr import Schedule, SimclrTower, simclr_tower

SHOTS = (4, 16)
SETTINGS = ("steps", "image_size", "learning_rate", "temperature")
BASELINES = ("zero-shot", "linear-probe", "tip-adapter", "tip-adapter-f")


def cells(data, method, **views):
    """Accuracy, then mean recall, at each number of shots: means of three seeds."""

    def figures(shots, seed):
        task = data.task(shots, seed, **views)
        head = data.head() if method == "auto" else create_head(method)
        right = head.fit(task).predict(task.pool).predictions == data.truth
        return right.mean(), np.mean([right[data.truth == c].mean() for c in set(data.truth)])

    means = [np.mean([figures(shots, seed) for seed in range(3)], axis=0) for shots in SHOTS]
    return [" / ".join(f"{100 * x:.1f}" for x in column) for column in zip(*means, strict=True)]


def rows(data, schedule):
    paths = [str(data.root / path) for path in data.paths]
    tuned = simclr_tower(list(compress(paths, data.test)), schedule)

    def views(kind, weights):
        tower = kind(tuned.checkpoint, weights=weights, settings=tuned.settings)
        return Encoder([tower]).features(paths)

    for method, kind in ("auto", SimclrTower), ("svl-adapter", ResNetTower):
        yield [method, *cells(data, method)]
        for name, weights in ("the starting ResNet", None), ("SimCLR", tuned.weights):
            yield [f"{method}, with {name}", *cells(data, method, **views(kind, weights))]
    for method in BASELINES:
        yield [method, *cells(data, method)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set")
    for name in SETTINGS:
        usual = getattr(Schedule, name)
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(usual), default=usual)
    parser.add_argument("--features", type=Path, default=DATA / "features")
    options = parser.parse_args()
    schedule = Schedule(**{name: getattr(options, name) for name in SETTINGS})
    header = [f"{options.set}, 4 / 16 shots", "Accuracy", "Mean recall"]
    print_table(header, rows(ReadySet(options.set, options.features), schedule))


if __name__ == "__main__":
    main()
