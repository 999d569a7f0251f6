"""The images of one job. Each is checked once, and a sample's features are read once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot.adapt.task import Views
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import Picture, Source, identify
from surefoot.errors import InputError
from surefoot.io.paths import Skipped

IMAGES_AT_ONCE = 1024


@dataclass(frozen=True)
class Batch:
    """Readable images: their rows in an `ImageSet`, content digests and features."""

    rows: np.ndarray
    digests: list[bytes]
    views: Views

    def take(self, which: np.ndarray) -> Self:
        """Some of them, by mask or by position."""
        positions = np.arange(len(self.rows))[which]
        if which.dtype == bool and which.all():
            return self
        views = {view: features[positions] for view, features in self.views.items()}
        return type(self)(self.rows[positions], [self.digests[i] for i in positions], views)

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """One batch of them all, in the order of their rows."""
        rows = np.concatenate([np.zeros(0, np.int64), *(batch.rows for batch in batches)])
        order = np.argsort(rows)
        digests = [digest for batch in batches for digest in batch.digests]
        views = {
            view: np.concatenate([batch.views[view] for batch in batches])[order]
            for view in (batches[0].views if batches else ())
        }
        return cls(rows[order], [digests[i] for i in order], views)


class ImageSet:
    """Images by row, with what has been learned of them so far. It is for one thread.

    Args:
        names: What messages and tables call them.
        cached: Whether their features go into the cache on disk.

    Attributes:
        order: Every row, in the fixed random order in which samples are drawn. A smaller sample
            thus lies within a larger one, and costs no further encoding.
        failures: By row, why an image cannot be read.
        fresh: The digests of the images that had to be encoded.
    """

    def __init__(
        self, names: Sequence[str], sources: Sequence[Source], *, cached: bool = True
    ) -> None:
        self.names, self.order = names, in_sampling_order(len(sources))
        self.failures: dict[int, str] = {}
        self.fresh: set[bytes] = set()
        self._sources, self._cached = list(sources), cached
        self._held: dict[Encoder, list[Batch]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._sources)

    def pictures(self, rows: np.ndarray) -> list[Picture]:
        """The images of these rows, each known by its content."""
        pictures = identify([self._sources[row] for row in rows.tolist()])
        for row, picture in zip(rows.tolist(), pictures, strict=True):
            self._sources[row] = picture
        return pictures

    def batches(self, encoder: Encoder, rows: np.ndarray, hold: np.ndarray) -> Iterator[Batch]:
        """The readable ones among `rows`, as soon as they are encoded.

        The features of the rows in `hold` stay in memory, and come first the next time.
        """
        wanted, held = np.zeros(len(self), bool), np.zeros(len(self), bool)
        wanted[rows], held[hold] = True, True
        wanted[list(self.failures)] = False
        for batch in self._held[encoder]:
            if wanted[batch.rows].any():
                yield batch.take(wanted[batch.rows])
                wanted[batch.rows] = False
        if not wanted.any():
            return
        rest = np.flatnonzero(wanted)
        reader = encoder if self._cached else encoder.temporary()
        with closing(reader.stream(self.pictures(rest), IMAGES_AT_ONCE)) as runs:
            for run in runs:
                self.failures |= {int(rest[row]): why for row, why in run.failures.items()}
                self.fresh |= run.fresh
                if run.rows:
                    batch = Batch(rest[run.rows], run.digests, reader.read(run.digests))
                    self._held[encoder].append(batch.take(held[batch.rows]))
                    yield batch

    def read(self, encoder: Encoder, rows: np.ndarray) -> Batch:
        """The readable ones among `rows`, which are then held."""
        return Batch.joined(list(self.batches(encoder, rows, rows)))

    def reread(self, encoder: Encoder, batch: Batch) -> Views:
        """Another encoder's features of a batch, row for row."""
        again = self.read(encoder, batch.rows)
        for row in np.setdiff1d(batch.rows, again.rows).tolist():
            raise InputError(f"Cannot read {self.names[row]} again: {self.failures[row]}.")
        return again.take(np.searchsorted(again.rows, batch.rows)).views

    def check_readable(self) -> None:
        """Refuse a set whose images have all failed."""
        if self.names and len(self.failures) == len(self):
            raise InputError(f"No image can be read. {self.names[0]}: {self.failures[0]}.")

    def unreadable(self) -> list[Skipped]:
        """The images that have failed so far."""
        return [Skipped(self.names[row], self.failures[row]) for row in sorted(self.failures)]


def in_sampling_order(count: int) -> np.ndarray:
    """The rows of `count` images, in the order in which fits and estimates sample them."""
    return np.random.default_rng(0).permutation(count)
