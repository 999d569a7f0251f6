"""Rebuild traps/motion_weights.json: python -m recipes --only traps

It reads the boxes of the `train` halves of trap_bursts and trap_night, and nothing of `test`.
"""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from surefoot.io.images.decoding import load_image
from surefoot.traps import motion

# Draws of references for each frame. trap_night has a seventh of the boxes.
DRAWS = {"trap_bursts": 2, "trap_night": 10}
WEIGHTS = Path(motion.__file__).with_name("motion_weights.json")


@dataclass(frozen=True)
class Frame:
    """A training frame. `box` is None where the source has none."""

    thumbnail: motion.Thumbnail
    box: list[float] | None
    empty: bool


def cameras(root: Path) -> list[list[Frame]]:
    """The training frames of each sequence or site, in order."""
    found = defaultdict(list)
    with (root / "metadata.csv").open() as table:
        rows = sorted(csv.DictReader(table), key=lambda row: Path(row["path"]).name)
    for row in rows:
        split, label, _ = row["path"].split("/")
        if split == "train":
            thumbnail = motion.Thumbnail.of(load_image(root / row["path"], min_side=motion.HEIGHT))
            box = [float(value) for value in row["box"].split()] or None
            found[row.get("site") or row["sequence"]].append(
                Frame(thumbnail, box, label == "empty")
            )
    return list(found.values())


def distance_from(box: list[float] | None) -> np.ndarray:
    """Each cell's squared distance from the middle of the box, which is 1 on the ellipse in it."""
    shape = motion.HEIGHT // 2, motion.WIDTH // 2
    if box is None:
        return np.full(shape, np.inf)
    left, top, width, height = box
    y, x = ((index + 0.5) / size for index, size in zip(np.indices(shape), shape, strict=True))
    across = (x - left - width / 2) / (width / 2 + 0.004)
    return across**2 + ((y - top - height / 2) / (height / 2 + 0.004)) ** 2


def sampled_cells(
    frames: list[Frame], draws: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, int]]:
    """Features of cells on the animal (1) and well off it (0), most of those where much changed."""
    for index, frame in enumerate(frames):
        nearby = frames[max(index - motion.WINDOW, 0) : index + motion.WINDOW + 1]
        others = [other.thumbnail for other in nearby if other is not frame]
        for draw in range(draws if others and (frame.box or frame.empty) else 0):
            count = rng.integers(len(others)) + 1 if draw else len(others)
            some = [others[other] for other in rng.permutation(len(others))[:count]]
            if not (references := motion.most_similar(frame.thumbnail, some)):
                continue
            inside = motion.scene_cells(frame.thumbnail)
            features = motion.cell_features(frame.thumbnail, references)[inside]
            distance = distance_from(frame.box)[inside]
            if len(on := features[distance < 0.7]):
                yield rng.choice(on, 20), 1
            if len(off := features[distance > 2]):
                change = np.exp(1.5 * off[:, 0].astype(float))
                yield rng.choice(off, 40), 0
                yield rng.choice(off, 60, p=change / change.sum()), 0


def main(images: Path) -> None:
    """`images` is the folder that holds the data sets."""
    rng = np.random.default_rng(0)
    cells = [
        sample
        for name, draws in DRAWS.items()
        for frames in cameras(images / name)
        for sample in sampled_cells(frames, draws, rng)
    ]
    features = np.concatenate([rows for rows, _ in cells])
    labels = np.concatenate([np.full(len(rows), label) for rows, label in cells])
    network = MLPClassifier(
        (16,), alpha=0.3, batch_size=1024, learning_rate_init=0.01, max_iter=30, random_state=0
    ).fit(features, labels)
    weights = {
        "hidden": network.coefs_[0],
        "hidden_bias": network.intercepts_[0],
        "output": network.coefs_[1][:, 0],
        "output_bias": network.intercepts_[1][0],
    }
    # Adding zero turns -0.0 into 0.0.
    rounded = {
        name: (np.round(np.float64(value), 4) + 0).tolist() for name, value in weights.items()
    }
    WEIGHTS.write_text(json.dumps(rounded) + "\n")
    motion.network.cache_clear()
