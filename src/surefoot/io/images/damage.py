"""Telling a file whose pixels are damaged from one whose metadata is."""

import re
import struct

import numpy as np
import simplejpeg
from PIL import Image

JPEG_START, JPEG_END, PNG_START = b"\xff\xd8", b"\xff\xd9", b"\x89PNG\r\n\x1a\n"
LOST_DATA = re.compile("premature end|instead of RST|bad Huffman", re.I)  # libjpeg's warnings
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"eXIf")
SCAN_MARKER, PROFILE_MARKERS = 0xDA, range(0xE2, 0xEE)


def has_lost_data(jpeg: Image.Image, content: bytes) -> bool:
    """libjpeg makes up what is missing, with a warning that Pillow drops: ask a strict decoder.

    A baseline image that runs out of data ends in mid-grey, so most files are spared this.
    """
    bottom = np.asarray(jpeg.crop((0, jpeg.height - 1, jpeg.width, jpeg.height)))[0]
    grey = (bottom >= 127) & (bottom <= 129)
    zeros = bytes(len(content) // 4)  # as recovered from a failed card
    if not (jpeg.info.get("progressive") or grey[-1].all() or zeros in content):
        return False
    if (warning := _warning(content, jpeg.mode)) and zeros in content:
        # Zeros may be padding, or a flat area. They are a loss if the image needs their place.
        start = content.index(zeros)
        warning = _warning(content[:start] + content[start:].lstrip(b"\0"), jpeg.mode)
    # Only the first warning is told, and some cameras cause a harmless one in every file.
    return bool(LOST_DATA.search(warning) or ("Corrupt" in warning and grey.all()))


def without_metadata(content: bytes) -> bytes:
    """A PNG or a JPEG with only its pixels and its EXIF. Other files are unchanged."""
    if content.startswith(PNG_START):
        kept, start = [PNG_START], len(PNG_START)
        while start + 8 <= len(content):
            size, kind = struct.unpack_from(">I4s", content, start)
            if kind in PIXEL_CHUNKS:
                kept.append(content[start : start + size + 12])
            start += size + 12
        return b"".join(kept)
    kept, start = [content[:2]], 2
    while content.startswith(JPEG_START) and start + 4 <= len(content):
        lead, marker, size = struct.unpack_from(">BBH", content, start)
        if lead != 0xFF or marker == SCAN_MARKER:
            break
        if marker not in PROFILE_MARKERS:
            kept.append(content[start : start + size + 2])
        start += size + 2
    return b"".join([*kept, content[start:]])


def _warning(content: bytes, mode: str) -> str:
    colours = "CMYK" if mode == "CMYK" else "GRAY"
    try:
        simplejpeg.decode_jpeg(content, colours, min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        return str(warning)
    return ""
