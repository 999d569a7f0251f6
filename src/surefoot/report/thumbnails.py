"""Images as every browser can show them, whatever their format, and without their metadata."""

import io
import os
from typing import Any

from surefoot.io.images.decoding import decode_image, from_memory, load_image
from surefoot.io.images.videos import frame_at, is_video


def jpeg(source: Any, side: int, seconds: float = 0.0) -> bytes:
    """An upright JPEG that fits in a square of `side` pixels.

    Args:
        source: A file, its content, a PIL image or an array.
        seconds: Which frame to show, if the file is a video.
    """
    if isinstance(source, bytes):
        image = decode_image(source, min_side=side // 2)
    elif not isinstance(source, str | os.PathLike):
        image = from_memory(source).copy()
    elif is_video(source):
        image = frame_at(source, seconds)
    else:
        image = load_image(source, min_side=side // 2)
    image.thumbnail((side, side))
    content = io.BytesIO()
    image.info.clear()
    # Colour at half resolution would smear an image of a few dozen pixels.
    image.save(content, "JPEG", quality=82, subsampling=0 if max(image.size) < 200 else 2)
    return content.getvalue()
