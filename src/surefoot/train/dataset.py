"""A data set's images, decoded once and split into training, validation and test rows."""

import hashlib
import math
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from surefoot import progress
from surefoot._utils.chunks import threaded_map
from surefoot._utils.labels import some
from surefoot.encode.preprocessing import Preprocessing
from surefoot.errors import InputError
from surefoot.io.images.datasets import list_dataset
from surefoot.io.images.decoding import UnreadableImage, load_image
from surefoot.io.images.folders import Skipped

MAX_VALIDATION = 10_000  # measures accuracy to half a point; more is better spent on training
IMAGES_PER_REPORT = 256


@dataclass(frozen=True)
class Dataset:
    """Decoded images and their split.

    Attributes:
        pixels: (N, H, W, 3) uint8, backed by a temporary file so that it may exceed memory.
        labels: (N,) index into `classes`.
        train, validation, test: Row numbers. The first two are shuffled; `test` may be empty.
        digest: Changes with any training or validation image, label, class name or share.
        skipped: Files that were left out.
        conflicts: The paths of each picture that is filed under several classes.
    """

    classes: tuple[str, ...]
    preprocessing: Preprocessing
    pixels: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    digest: str
    skipped: list[Skipped] = field(default_factory=list)
    conflicts: list[list[str]] = field(default_factory=list)


def load_dataset(
    root: str | os.PathLike[str], preprocessing: Preprocessing, *, validation: float = 0.2
) -> Dataset:
    """Read `root/train` and, if present, `root/test`, and hold out a share of each class."""
    if not 0 < validation < 1:
        raise InputError(f"The validation share must lie between 0 and 1, not {validation}.")
    train, test = list_dataset(Path(root))
    paths = train.paths + test.paths
    index = {name: number for number, name in enumerate(train.classes)}
    labels = np.array([index[name] for name in train.labels + test.labels])
    pixels, outcomes = _decode(paths, preprocessing)

    skipped = train.skipped + test.skipped
    copies: dict[bytes, list[int]] = {}
    test_rows = []
    for row, outcome in enumerate(outcomes):
        if isinstance(outcome, Skipped):
            skipped.append(outcome)
        elif row < len(train.paths):
            copies.setdefault(outcome, []).append(row)
        else:
            test_rows.append(row)
    groups = list(copies.values())
    seen = {train.labels[row] for rows in groups for row in rows}
    if empty := [name for name in train.classes if name not in seen]:
        raise InputError(f"{root} has no readable training image of {some(empty)}.")

    pictures = [(key, labels[rows].tolist()) for key, rows in copies.items()]
    content = repr((train.classes, validation, pictures))
    return Dataset(
        train.classes,
        preprocessing,
        pixels,
        labels,
        *_split(groups, labels, validation),
        test=np.array(test_rows, dtype=np.intp),
        digest=hashlib.sha256(content.encode()).hexdigest()[:16],
        skipped=skipped,
        conflicts=[[paths[row] for row in rows] for rows in groups if len(set(labels[rows])) > 1],
    )


def _decode(
    paths: list[str], preprocessing: Preprocessing
) -> tuple[np.ndarray, list[bytes | Skipped]]:
    """The pixels, and for each file either their digest or why there are none."""
    with tempfile.TemporaryFile() as file:
        shape = (len(paths), *preprocessing.size, 3)
        pixels = np.asarray(np.memmap(file, np.uint8, "w+", shape=shape))

    def decode(row: int) -> bytes | Skipped:
        try:
            image = load_image(paths[row], min_side=preprocessing.longest_side)
        except UnreadableImage as error:
            return Skipped(paths[row], str(error))
        pixels[row] = preprocessing.pixels(image)
        return hashlib.sha256(pixels[row]).digest()

    outcomes: list[bytes | Skipped] = []
    with progress.task("Reading images", len(paths)) as advance:
        for start in range(0, len(paths), IMAGES_PER_REPORT):
            rows = range(len(paths))[start : start + IMAGES_PER_REPORT]
            outcomes += threaded_map(decode, rows)
            advance(len(rows))
    return pixels, outcomes


def _split(
    groups: list[list[int]], labels: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation rows. Copies of a picture stay together, and every class trains."""
    random = np.random.default_rng(0)  # the same split for every seed and loss
    share = min(share, MAX_VALIDATION / len(groups))
    group_labels = labels[[rows[0] for rows in groups]]
    held = np.zeros(len(groups), dtype=bool)
    for label in np.unique(group_labels):
        members = random.permutation(np.flatnonzero(group_labels == label))
        held[members[: min(math.ceil(share * len(members)), len(members) - 1)]] = True
    if not held.any():
        raise InputError("No image is left for validation. Give each class at least two.")
    train, validation = (
        np.concatenate([groups[group] for group in np.flatnonzero(part)]) for part in (~held, held)
    )
    return random.permutation(train), random.permutation(validation)
