"""The features that a fit reads, through whichever shortcuts the user's own images allow."""

from dataclasses import dataclass, field, replace

import numpy as np

from surefoot.adapt.task import Task
from surefoot.classifier import inputs, precision, shortcut
from surefoot.classifier.settings import Settings
from surefoot.encode.encoder import Encoder
from surefoot.encode.tower import Tower
from surefoot.io.images.examples import Examples


@dataclass
class Features:
    """Encodes for one fit.

    Attributes:
        blank: The task, as yet without images.
        fresh: The digests of the images that were new to the cache.
    """

    settings: Settings
    blank: Task
    fresh: set[bytes] = field(default_factory=set)

    def cheapest_towers(self, towers: list[Tower], examples: Examples) -> list[Tower]:
        """What `--fast` runs in place of `towers`."""
        rows = shortcut.tried_rows(self._columns(examples.labels), len(self.blank.classes))
        tried = examples.take(rows.tolist())

        def task_of(some: list[Tower]) -> Task:
            # One at a time, since the cache already holds the features of most.
            for tower in some:
                labelled = inputs.encode_examples(self._encoder([tower]), tried)
            return self.task(self._encoder(some), labelled, [])

        return shortcut.cheapest_towers(towers, task_of) if len(rows) else towers

    def checked_encoder(self, towers: list[Tower], examples: list[str], pool: list[str]) -> Encoder:
        """In the precision asked for. For "auto", in fp32 if less would harm these images."""
        encoder = self._encoder(towers)
        if self.settings.precision == "auto" and not precision.is_enough(encoder, examples, pool):
            return self._encoder(towers, "fp32")
        return encoder

    def task(self, encoder: Encoder, labelled: inputs.Labelled, pool: list[bytes]) -> Task:
        """The task with these encoded images."""
        if not labelled.digests and not pool:
            return self.blank
        views, count = encoder.read(labelled.digests + pool), len(labelled.digests)
        return replace(
            self.blank,
            examples={view: rows[:count] for view, rows in views.items()},
            labels=self._columns(labelled.labels),
            groups=labelled.groups,
            pool={view: rows[count:] for view, rows in views.items()},
        )

    def _encoder(self, towers: list[Tower], precision: str | None = None) -> Encoder:
        settings = self.settings
        encoder = Encoder(towers, precision=precision or settings.precision, ray=settings.ray)
        encoder.fresh = self.fresh
        return encoder

    def _columns(self, labels: list[str]) -> np.ndarray:
        column = {name: index for index, name in enumerate(self.blank.classes)}
        return np.array([column[name] for name in labels], np.int64)
