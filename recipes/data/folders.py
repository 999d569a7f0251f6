"""A set's folder: train/CLASS, test/CLASS, set.json, metadata.csv and fixed draws of examples."""

import csv
import json
import random
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from itertools import groupby, islice, product
from pathlib import Path

import av

from recipes.data import sources
from recipes.data.sampling import Photo, split
from recipes.manifest import ImageSet

SHOTS, SEEDS = (1, 4, 16), (0, 1, 2)


def clone(entry: ImageSet, folder: Path) -> None:
    """Fetch the set's source at its commit."""
    address = f"https://github.com/{entry.repository}.git"
    folder.mkdir(parents=True)
    for words in "init", f"fetch --depth 1 {address} {entry.commit}", "checkout FETCH_HEAD":
        subprocess.run(["git", "-C", folder, *words.split(), "--quiet"], check=True)


def build(entry: ImageSet, source: Path, folder: Path) -> None:
    """Lay out a sample of the clone at `source`."""
    train, test = split(getattr(sources, entry.reader)(source), random.Random(0))
    written = dict(_write_images(train, folder, "train") + _write_images(test, folder, "test"))
    rows = [(path, photo.group, photo.run) for path, photo in written.items()]
    _write_table(folder / "metadata.csv", ["path", "group", "sequence"], rows)
    (folder / "set.json").write_text(json.dumps({"template": entry.template}), "utf-8")

    examples = sorted(path for path in written if path.startswith("train/"))
    classes = {k: list(paths) for k, paths in groupby(examples, lambda path: written[path].label)}
    for shots, seed in product(SHOTS, SEEDS):
        rng = random.Random(100 * shots + seed)
        drawn = [(path, k) for k, paths in classes.items() for path in rng.sample(paths, shots)]
        _write_table(folder / f"shots-{shots}-seed-{seed}.csv", ["path", "label"], drawn)


def _write_images(photos: list[Photo], folder: Path, side: str) -> list[tuple[str, Photo]]:
    written = []
    for file, group in groupby(photos, lambda photo: photo.file):
        wanted = {photo.frame: photo for photo in group}
        place = f"{side}/{next(iter(wanted.values())).label}"
        (folder / place).mkdir(parents=True, exist_ok=True)
        if None in wanted:
            shutil.copyfile(file, folder / place / file.name)
            written.append((f"{place}/{file.name}", wanted[None]))
            continue
        with av.open(file) as video:
            frames = islice(video.decode(video=0), 1 + max(index or 0 for index in wanted))
            for index, frame in enumerate(frames):
                if index in wanted:
                    path = f"{place}/{file.stem}_{index:02}.jpg"
                    frame.to_image().save(folder / path, quality=90)
                    written.append((path, wanted[index]))
    return written


def _write_table(path: Path, header: list[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
