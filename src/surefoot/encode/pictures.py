"""Files, images in memory and crops, as one thing that the cache can name without decoding it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from surefoot import progress
from surefoot.encode.cache import Cache, content_digest, fingerprint
from surefoot.io.images.decoding import (
    UnreadableImage,
    check_file,
    decode_image,
    from_memory,
    read_file,
)

Loader = Callable[[int | None], Image.Image]


@dataclass(frozen=True, slots=True)
class Picture:
    """An image that is known by its content, and decoded only if the cache lacks it.

    Attributes:
        name: What messages call it.
        digest: The same for two pictures only if their pixels are.
        load: Gives the RGB image, from any thread, or raises `UnreadableImage`. It may reduce the
            image as far as the shorter side that it is given; None asks for every pixel.
        failure: Why it cannot be read, if that is known already.
    """

    name: str
    digest: bytes
    load: Loader
    failure: str | None = None

    def derived(self, recipe: Any, load: Loader) -> "Picture":
        """A crop or a frame of this one. `recipe` is JSON, with all that decides its pixels."""
        digest = content_digest(self.digest + fingerprint(recipe).encode())
        return Picture(self.name, digest, load, self.failure)


Source = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | Picture


def identify(sources: Sequence[Source]) -> list[Picture]:
    """A picture for each source. A file is read only if it is new or has changed."""
    if all(isinstance(source, Picture) for source in sources):
        return list(sources)  # type: ignore[arg-type]
    pictures = []
    with Cache() as cache, progress.task("Checking files", len(sources)) as advance:
        for row, source in enumerate(sources):
            name = os.fspath(source) if isinstance(source, str | os.PathLike) else f"image {row}"
            try:
                pictures.append(_picture(cache, source, name))
            except (UnreadableImage, OSError) as error:
                why = (
                    f"cannot read the file: {error.strerror}" if isinstance(error, OSError) else ""
                )
                failure = why or str(error)
                pictures.append(Picture(name, b"", partial(_refuse, failure), failure))
            advance(1)
    return pictures


def _picture(cache: Cache, source: Source, name: str) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, str | os.PathLike):
        digest = cache.digest_of(name, check_file(name))
        return Picture(name, digest, partial(_load_file, name, digest))
    if isinstance(source, bytes):
        return Picture(name, content_digest(source), partial(_load_bytes, source))
    image = from_memory(source)
    digest = content_digest(f"RGB {image.size}".encode() + content_digest(image.tobytes()))
    return Picture(name, digest, partial(_load_pixels, source))


def _load_file(path: str, digest: bytes, min_side: int | None) -> Image.Image:
    content = read_file(path)
    if content_digest(content) != digest:
        raise UnreadableImage("the file changed while it was read")
    return decode_image(content, min_side=min_side)


def _load_bytes(content: bytes, min_side: int | None) -> Image.Image:
    return decode_image(content, min_side=min_side)


def _load_pixels(pixels: Image.Image | np.ndarray, min_side: int | None) -> Image.Image:
    return from_memory(pixels)


def _refuse(failure: str, min_side: int | None) -> Image.Image:
    raise UnreadableImage(failure)
