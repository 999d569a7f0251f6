"""Encoding crops, and telling whether each shows an animal at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from surefoot._utils.rows import unit
from surefoot.classifier.camera_traps.burst_set import BurstSet
from surefoot.classifier.image_set import ImageSet
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import Picture
from surefoot.encode.text import TextSide
from surefoot.io.images.boxes import ANIMAL, kind_of
from surefoot.traps import presence
from surefoot.traps.cards import Cards

# A single frame's second box replaces its first if it looks this much more like an animal.
SECOND_BOX_MARGIN = 0.5


@dataclass(frozen=True, eq=False)
class Crops:
    """K encoded crops of some cards.

    Attributes:
        frames: (K,) the frame that each is from, rising.
        boxes: (K, 4) the box that it lies round.
        appearance: (K,) the zero-shot log-odds that it shows an animal.
    """

    frames: np.ndarray
    boxes: np.ndarray
    pictures: list[Picture]
    appearance: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """(K,) how much each says about its burst's species."""
        return expit((self.appearance + 1) / 2)

    def images(self, cards: Cards) -> BurstSet:
        """The crops for a head, under the names of their files."""
        names = [picture.name for picture in self.pictures]
        return BurstSet(names, self.pictures, cards.bursts[self.frames], self.weights)

    def take(self, mask: np.ndarray) -> Self:
        """Some of them."""
        pictures = [self.pictures[index] for index in np.flatnonzero(mask)]
        return type(self)(self.frames[mask], self.boxes[mask], pictures, self.appearance[mask])


@dataclass(frozen=True, eq=False)
class Viewer:
    """Looks at frames through a model's encoders.

    Attributes:
        species: The classes but the background.
        fresh: The digests of the crops that had to be encoded.
    """

    encoder: Encoder
    text: TextSide
    species: Sequence[str]
    fresh: set[bytes] = field(default_factory=set)

    def look(self, cards: Cards, frames: np.ndarray) -> Crops:
        """A crop of each frame. One that cannot be made enters the survey's failures."""
        boxes, second = cards.frames["box"][frames], cards.frames["second_box"][frames]
        pictures = [cards.crop(place) for place in frames]
        appearance, failures = self._appearance(pictures)
        for index, reason in failures.items():
            cards.survey.failures[int(cards.frames["file"][frames[index]])] = reason
        (again,) = np.nonzero((appearance < 0) & ~np.isnan(second[:, 0]))
        others = [cards.crop(place, "second_box") for place in frames[again]]
        for index, other, value in zip(
            again.tolist(), others, self._appearance(others)[0], strict=True
        ):
            if value > appearance[index] + SECOND_BOX_MARGIN:
                boxes[index], pictures[index], appearance[index] = second[index], other, value
        return Crops(frames, boxes, pictures, appearance).take(~np.isnan(appearance))

    def _appearance(self, pictures: list[Picture]) -> tuple[np.ndarray, dict[int, str]]:
        images = ImageSet([picture.name for picture in pictures], pictures)
        appearance = np.full(len(pictures), np.nan)
        for batch in images.batches(self.encoder, images.order, images.order[:0]):
            embeddings = unit(batch.views["embedding"])
            appearance[batch.rows] = presence.appearance(embeddings, *self._texts)
        self.fresh.update(images.fresh)
        return appearance, images.failures

    @cached_property
    def _texts(self) -> list[np.ndarray]:
        animals = [name for name in self.species if kind_of(name) == ANIMAL]
        texts = self.text.embed([*presence.SCENERY, *presence.ANY_ANIMAL, *animals])
        return [texts[len(presence.SCENERY) :], texts[: len(presence.SCENERY)]]
