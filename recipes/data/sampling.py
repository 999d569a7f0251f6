"""A split by group that keeps a source's class mix and its runs of near-identical frames."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

TRAIN_PER_CLASS = 24
TRAIN_GROUPS = 3  # for each class, where it has that many to spare
TEST_IMAGES = 560
MAX_RUN = 12


@dataclass(frozen=True, order=True)
class Photo:
    """An image file, or one frame of a video.

    Attributes:
        group: Its site, day or patient, which lies on one side of the split.
        run: Its burst or track, which is sampled as a whole.
    """

    file: Path
    label: str
    group: str
    run: str
    frame: int | None = None


def split(photos: Iterable[Photo], rng: random.Random) -> tuple[list[Photo], list[Photo]]:
    """The images of train/ and of test/."""
    photos = sorted(photos)
    train_groups = _train_groups(photos, rng)
    spare = _by(lambda photo: photo.label, (p for p in photos if p.group in train_groups))
    train = [
        p for some in spare.values() for p in rng.sample(some, min(len(some), TRAIN_PER_CLASS))
    ]

    others = _by(lambda photo: photo.run, (p for p in photos if p.group not in train_groups))
    runs = [run[i : i + MAX_RUN] for run in others.values() for i in range(0, len(run), MAX_RUN)]
    rng.shuffle(runs)
    test: list[Photo] = []
    while runs and len(test) < TEST_IMAGES:
        test += runs.pop()
    return sorted(train), sorted(test)


def _train_groups(photos: list[Photo], rng: random.Random) -> set[str]:
    """Random groups for each class, the rarest first, but never over half of a class's groups."""
    chosen: set[str] = set()
    for members in sorted(_by(lambda photo: photo.label, photos).values(), key=len):
        sizes = Counter(photo.group for photo in members)
        for group in rng.sample(sorted(sizes), len(sizes)):
            taken = [sizes[other] for other in chosen & sizes.keys()]
            enough = len(taken) >= TRAIN_GROUPS and sum(taken) >= TRAIN_PER_CLASS
            if enough or len(taken) >= len(sizes) // 2:
                break
            chosen.add(group)
    return chosen


def _by(key: Callable[[Photo], str], photos: Iterable[Photo]) -> dict[str, list[Photo]]:
    found = defaultdict(list)
    for photo in photos:
        found[key(photo)].append(photo)
    return found
