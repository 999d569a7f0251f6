"""What SimCLR adds to its starting ResNet: python benchmarks/simclr.py STATE_FILE [SET]

STATE_FILE holds the run, so the script may be stopped and started again.
"""

import sys
from statistics import fmean

from harness import print_table
from ready_features import ReadySet

from surefoot import progress
from surefoot.cli.progress_bars import draw
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ResNetTower
from surefoot.methods import create_head
from surefoot.train.simclr import RESNET_CHECKPOINT, Schedule, pretrain


def accuracies(data, method, **views):
    def accuracy(shots, seed):
        task = data.task(shots, seed, **views)
        return (create_head(method).fit(task).predict(task.pool).predictions == data.truth).mean()

    means = [fmean(accuracy(shots, seed) for seed in range(3)) for shots in (1, 4, 16)]
    return " / ".join(f"{100 * mean:.1f}" for mean in means)


def main(state_file, name="eurosat"):
    data = ReadySet(name)
    paths = [str(data.root / path) for path in data.paths]
    tuned, size = pretrain(sorted(paths), resume=state_file), Schedule().image_size
    rows = []
    for title, weights, side in (
        ("Starting ResNet", None, 224),
        ("Starting ResNet", None, size),
        ("After SimCLR", tuned, size),
    ):
        checkpoint = Checkpoint.resolve(RESNET_CHECKPOINT)
        tower = ResNetTower(checkpoint, weights=weights, settings={"image_size": side})
        features = Encoder([tower]).features(paths)["ssl"]
        # The probe reads the view "embedding", and ignores the text.
        probe = accuracies(data, "linear-probe", embedding=features)
        adapters = [accuracies(data, m, ssl=features) for m in ("svl-adapter", "svl-adapter-auto")]
        rows.append([f"{title}, {side} pixels", probe, *adapters])
    print_table(["At 1 / 4 / 16 shots", "Linear probe", "svl-adapter", "svl-adapter-auto"], rows)
    print("tip-adapter:", accuracies(data, "tip-adapter"))
    print("tip-adapter-f:", accuracies(data, "tip-adapter-f"))


if __name__ == "__main__":
    with progress.listening(draw):
        main(*sys.argv[1:])
