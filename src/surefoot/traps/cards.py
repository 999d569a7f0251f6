"""Surveyed files with a detector's boxes laid over them, and the frames worth encoding."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from surefoot.encode.pictures import Picture
from surefoot.io.images.boxes import ANIMAL, Boxes
from surefoot.io.images.folders import Listing
from surefoot.io.images.videos import is_video
from surefoot.traps import presence
from surefoot.traps.crops import crop
from surefoot.traps.survey import Survey, survey

FRAMES_PER_CROP = 3
MAX_CROPS = 4  # of one burst
EDGE_PENALTY = 1.5  # in strength, for an animal that is partly out of the frame
REPEAT_PENALTY = 1.5  # and for one within SAME_SPOT, a share of the frame, of a chosen one
SAME_SPOT = 0.1
MIN_DETECTED = 0.05  # a box that is less likely real than this is not worth encoding


@dataclass(frozen=True, eq=False)
class Cards:
    """The F frames of a listing, burst by burst.

    Attributes:
        detected: (F,) the chance that the detector's box is real. NaN where it did not look.
        kinds: (F,) what it took that box for.
    """

    listing: Listing
    survey: Survey
    detected: np.ndarray
    kinds: np.ndarray

    @classmethod
    def read(
        cls, listing: Listing, boxes: Boxes | None, wanted: Collection[int] | None = None
    ) -> Self:
        """Files that the detector did not read are searched by motion."""
        detections = boxes.of(listing) if boxes else {}
        found = survey(listing, wanted=wanted, located=detections)
        frames = found.frames
        confidence, kinds = np.full(len(frames), np.nan), np.full(len(frames), ANIMAL, object)
        for place, row in enumerate(frames["file"].tolist()):
            if detection := detections.get(row):
                confidence[place], kinds[place] = detection.confidence, detection.kind
                seconds = detection.seconds if is_video(listing.names[row]) else np.nan
                frames["box"][place], frames["seconds"][place] = detection.box, seconds
                frames["second_box"][place], frames["still"][place] = np.nan, False
        detected = presence.detector_chances(confidence, boxes.threshold if boxes else 0.5)
        return cls(listing, found, detected, kinds)

    @property
    def frames(self) -> np.ndarray:
        """(F,) FRAME records."""
        return self.survey.frames

    @cached_property
    def starts(self) -> np.ndarray:
        """The first frame of each burst."""
        return np.flatnonzero(~self.frames["continues"])

    @cached_property
    def bursts(self) -> np.ndarray:
        """(F,) each frame's burst, from 0."""
        return np.cumsum(~self.frames["continues"]) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of frames in each burst."""
        return np.bincount(self.bursts)

    @cached_property
    def unlocated(self) -> np.ndarray:
        """(F,) whether a frame has neither a detector's box nor another frame to compare with."""
        return np.isnan(self.frames["strength"]) & np.isnan(self.detected)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """For each burst, the highest of its frames' values. NaN only if all are."""
        return np.fmax.reduceat(values, self.starts) if len(values) else values

    def ranks(self, values: np.ndarray) -> np.ndarray:
        """(F,) each frame's place in its burst, from 0 for the highest value."""
        ranks = np.empty(len(values), int)
        ranks[np.lexsort((-values, self.bursts))] = (
            np.arange(len(values)) - self.starts[self.bursts]
        )
        return ranks

    def key_frames(self, excluded: Collection[int] = ()) -> np.ndarray:
        """The frames that best show each burst's animal: one in three, and at least one."""
        frames, by_motion = self.frames, np.isnan(self.detected)
        left, top, width, height = frames["box"].T
        cut_off = (left < 0.01) | (left + width > 0.99) | (top + height > 0.94)
        strength = np.nan_to_num(frames["strength"], nan=1)
        # A detector's sure boxes come before any that motion found, and larger ones first.
        of_box = 20 * self.detected + np.log(width * height + 1e-4)
        merit = np.where(by_motion, strength, of_box) - EDGE_PENALTY * cut_off
        merit[frames["still"]] = np.inf
        usable = by_motion | ((self.detected >= MIN_DETECTED) & (self.kinds == ANIMAL))
        usable[list(excluded)] = False
        boxed = self.highest(self.detected)[self.bursts] > 0.5
        likely = np.where(by_motion, (strength > 0) & ~boxed, self.detected > 0.5)
        middles, chosen = np.c_[left + width / 2, top + height / 2], np.zeros(len(frames), bool)
        for turn in range(MAX_CROPS):
            best = self.ranks(np.where(usable, merit, -np.inf)) == 0
            chosen |= best & usable & (self.sizes > turn * FRAMES_PER_CROP)[self.bursts]
            usable &= ~best & likely
            # The same animal at the same spot shows little that is new.
            distances = np.linalg.norm(middles - middles[best][self.bursts], axis=1)
            merit -= REPEAT_PENALTY * np.exp(-((distances / SAME_SPOT) ** 2))
        return np.flatnonzero(chosen)

    def crop(self, place: int, box: np.ndarray | None = None) -> Picture:
        """What lies in a frame's own box, or in another."""
        frame = self.frames[place]
        box = frame["box"] if box is None else box
        return crop(self.survey.files[frame["file"]], box, frame["seconds"])
