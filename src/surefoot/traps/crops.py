"""The part of a frame that the encoders see."""

import math
from collections.abc import Iterable
from functools import partial

from PIL import Image

from surefoot.encode.pictures import Picture
from surefoot.io.images.videos import frame_at
from surefoot.traps.motion import Box

MARGIN = 1.5  # the side of a crop over the longer side of its box
MIN_SIDE = 0.25  # of the frame's shorter side. Any less shows too few pixels, or only an ear.


def crop(file: Picture, box: Iterable[float], seconds: float) -> Picture:
    """A picture of what is in the box, made only if it is not cached. `seconds` is for a clip."""
    left, top, width, height = (round(float(value), 3) for value in box)
    box, seconds = (left, top, width, height), float(seconds)
    recipe = {"crop": box, "seconds": str(seconds), "margin": MARGIN, "min_side": MIN_SIDE}
    return file.derived(recipe, partial(_load, file, box, seconds))


def square_round(box: Box, width: int, height: int) -> Box:
    """The crop for a box in a frame of this size. It is square as far as the frame allows."""
    side = max(MARGIN * box[2] * width, MARGIN * box[3] * height, MIN_SIDE * min(width, height))
    across, down = min(side / width, 1), min(side / height, 1)
    left = min(max(box[0] + (box[2] - across) / 2, 0), 1 - across)
    return left, min(max(box[1] + (box[3] - down) / 2, 0), 1 - down), across, down


def _load(file: Picture, box: Box, seconds: float, min_side: int | None) -> Image.Image:
    if math.isnan(seconds):
        share = min(max(MARGIN * box[2], MARGIN * box[3], MIN_SIDE), 1)
        image = file.load(min_side and math.ceil(min_side / share))
    else:
        image = frame_at(file.name, seconds)
    (left, top, across, down), (width, height) = square_round(box, *image.size), image.size
    right, bottom = math.ceil((left + across) * width), math.ceil((top + down) * height)
    return image.crop(
        (int(left * width), int(top * height), min(right, width), min(bottom, height))
    )
