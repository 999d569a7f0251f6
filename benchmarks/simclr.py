"""What SimCLR adds to its starting ResNet: python benchmarks/simclr.py [SET]

SimCLR sees the test images without their labels, as under `classify --ssl simclr`. The cache
holds the run, so the script may be stopped and started again.
"""

import sys
from itertools import compress
from statistics import fmean

from harness import print_table
from ready_features import ReadySet

from surefoot import progress
from surefoot.cli.progress_bars import draw
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ResNetTower
from surefoot.methods import create_head
from surefoot.train.simclr import Schedule, simclr_tower


def accuracies(data, method, **views):
    def accuracy(shots, seed):
        task = data.task(shots, seed, **views)
        return (create_head(method).fit(task).predict(task.pool).predictions == data.truth).mean()

    means = [fmean(accuracy(shots, seed) for seed in range(3)) for shots in (1, 4, 16)]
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
        # The probe reads the view "embedding", and ignores the text.
        probe = accuracies(data, "linear-probe", embedding=features)
        adapters = [accuracies(data, m, ssl=features) for m in ("svl-adapter", "svl-adapter-auto")]
        rows.append([f"{title}, {tower.preprocessing().size[0]} pixels", probe, *adapters])
    print_table(["At 1 / 4 / 16 shots", "Linear probe", "svl-adapter", "svl-adapter-auto"], rows)
    print("tip-adapter:", accuracies(data, "tip-adapter"))
    print("tip-adapter-f:", accuracies(data, "tip-adapter-f"))


if __name__ == "__main__":
    with progress.listening(draw):
        main(*sys.argv[1:])
