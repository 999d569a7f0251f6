"""Images as every browser can show them, whatever their format, and without their metadata."""

import io
import os

from surefoot.io.images.decoding import load_image


def jpeg(path: str | os.PathLike[str], side: int) -> bytes:
    """An upright JPEG that fits in a square of `side` pixels."""
    image = load_image(path, min_side=side // 2)
    image.thumbnail((side, side))
    content = io.BytesIO()
    image.info.clear()
    # Colour at half resolution would smear an image of a few dozen pixels.
    image.save(content, "JPEG", quality=88, subsampling=0)
    return content.getvalue()
