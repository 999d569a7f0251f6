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

# Another box replaces a frame's first if it looks this much more like an animal.
OTHER_BOX_MARGIN = 0.5
PLAIN_TO_SEE = 2.0  # an appearance that needs no closer look
# Boxes whose crops overlap, and cover all but the top of a frame.
WINDOWS = np.array([(x, y, 0.28, 0.28) for x in (0.07, 0.36, 0.65) for y in (0.2, 0.43, 0.65)])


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

    def look(self, cards: Cards, frames: np.ndarray, *, search: np.ndarray | bool = False) -> Crops:
        """A crop of each frame. One that cannot be made enters the survey's failures.

        Args:
            search: Which frames are worth going over window by window, if nothing located their
                animal.
        """
        records = cards.frames[frames]
        boxes, pictures = records["box"], [cards.crop(place) for place in frames]
        appearance, failures = self._appearance(self.encoder, pictures)
        for index, reason in failures.items():
            cards.survey.failures[int(records["file"][index])] = reason

        second = np.flatnonzero((appearance < 0) & ~np.isnan(records["second_box"][:, 0]))
        lost = np.flatnonzero(search & cards.unlocated[frames] & (appearance < PLAIN_TO_SEE))
        tried = [(index, records["second_box"][index]) for index in second.tolist()]
        tried += [(index, window) for index in lost.tolist() for window in WINDOWS]
        others = [cards.crop(frames[index], box) for index, box in tried]
        # Few windows are kept, so they pass through the one tower that judges them.
        encoder = self._first_tower if len(lost) else self.encoder
        best = appearance + OTHER_BOX_MARGIN
        values, _ = self._appearance(encoder, others)
        for (index, box), other, value in zip(tried, others, values, strict=True):
            if value > best[index]:
                boxes[index], pictures[index] = box, other
                appearance[index] = best[index] = value
        return Crops(frames, boxes, pictures, appearance).take(~np.isnan(appearance))

    def _appearance(
        self, encoder: Encoder, pictures: list[Picture]
    ) -> tuple[np.ndarray, dict[int, str]]:
        images = ImageSet([picture.name for picture in pictures], pictures)
        appearance = np.full(len(pictures), np.nan)
        for batch in images.batches(encoder, images.order, images.order[:0]):
            embeddings = unit(batch.views["embedding"])
            appearance[batch.rows] = presence.appearance(embeddings, *self._texts)
        self.fresh.update(images.fresh)
        return appearance, images.failures

    @cached_property
    def _first_tower(self) -> Encoder:
        whole = self.encoder
        return Encoder(whole.towers[:1], precision=whole.runtime.precision, ray=whole.ray)

    @cached_property
    def _texts(self) -> list[np.ndarray]:
        animals = [name for name in self.species if kind_of(name) == ANIMAL]
        texts = self.text.embed([*presence.SCENERY, *presence.ANY_ANIMAL, *animals])
        return [texts[len(presence.SCENERY) :], texts[: len(presence.SCENERY)]]
