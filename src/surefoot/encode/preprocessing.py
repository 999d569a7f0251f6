"""From a decoded image to the pixels that a tower reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Preprocessing:
    """Resize and crop on 8-bit pixels. The engine applies `mean` and `std`, on a scale of 0 to 1.

    Attributes:
        size: Height and width of the result.
        resize_to: The height and width before a central crop, or the length of the shorter side
            if the image keeps its shape. None resizes straight to `size`.
        resample: Pillow's number for the filter.
    """

    size: tuple[int, int]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    resize_to: tuple[int, int] | int | None = None
    resample: int = int(Image.Resampling.BICUBIC)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Preprocessing":
        """Rebuild what `to_settings` gave."""
        resize_to = settings["resize_to"]
        return cls(
            size=tuple(settings["size"]),
            mean=tuple(settings["mean"]),
            std=tuple(settings["std"]),
            resize_to=tuple(resize_to) if isinstance(resize_to, list) else resize_to,
            resample=settings["resample"],
        )

    def to_settings(self) -> dict[str, Any]:
        """The stored form, which is also part of the identity of cached features."""
        return {
            "size": self.size,
            "mean": self.mean,
            "std": self.std,
            "resize_to": self.resize_to,
            "resample": self.resample,
        }

    @classmethod
    def from_processor(cls, settings: Mapping[str, Any]) -> "Preprocessing":
        """What a `transformers` image processor with these settings does."""

        def sides(size: Any) -> Any:
            if isinstance(size, int):
                return size
            return dict(size).get("shortest_edge") or (size["height"], size["width"])

        resize_to = sides(settings["size"])
        final = sides(settings["crop_size"]) if settings.get("do_center_crop") else resize_to
        final = (final, final) if isinstance(final, int) else final
        rescales, normalises = settings.get("do_rescale", True), settings.get("do_normalize", True)
        scale = 255 * (settings.get("rescale_factor", 1 / 255) if rescales else 1)
        given = (settings["image_mean"], settings["image_std"]) if normalises else (0, 1)
        mean, std = (tuple((np.broadcast_to(v, 3) / scale).tolist()) for v in given)
        resample = int(settings.get("resample", cls.resample))
        return cls(final, mean, std, None if resize_to == final else resize_to, resample)

    @property
    def longest_side(self) -> int:
        """The most detail that is read from an image, in pixels."""
        return int(np.max(self.resize_to or self.size))

    def resized(self, side: int) -> "Preprocessing":
        """The same view of the image, as a square of another size."""
        scale, before = side / self.size[0], self.resize_to
        if isinstance(before, tuple):
            before = round(before[0] * scale), round(before[1] * scale)
        elif before:
            before = round(before * scale)
        return replace(self, size=(side, side), resize_to=before)

    def pixels(self, image: Image.Image) -> np.ndarray:
        """A uint8 array of shape (height, width, 3)."""
        height, width = self.size
        if isinstance(self.resize_to, int):
            shorter = min(image.size)
            full_width, full_height = (self.resize_to * side // shorter for side in image.size)
        else:
            full_height, full_width = self.resize_to or self.size
        # Resampling only the part that survives the crop keeps a long thin strip cheap.
        left, top = max(full_width - width, 0) // 2, max(full_height - height, 0) // 2
        box = (
            left * image.width / full_width,
            top * image.height / full_height,
            min(left + width, full_width) * image.width / full_width,
            min(top + height, full_height) * image.height / full_height,
        )
        return np.asarray(image.resize((width, height), self.resample, box))
