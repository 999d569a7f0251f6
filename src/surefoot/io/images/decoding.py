"""Decoding an image file into what a viewer would show."""

import io
import os
import stat
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps

from surefoot.errors import InputError

# Above the largest phone sensors, which have 200 megapixels.
MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2_000_000_000
# Named so that a mislabelled file never reaches a plugin that starts another program (EPS).
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)

pillow_heif.register_heif_opener()
# Pillow's own limit is lower than ours, which `_check_size` enforces before decoding.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(InputError):
    """A file that cannot be decoded. The message is the reason, without the path."""


def check_file(path: str | os.PathLike[str]) -> os.stat_result:
    """The status of a file that is worth reading."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called for every file of a large folder)
    except (OSError, ValueError) as error:
        raise UnreadableImage(
            "the link leads nowhere" if os.path.lexists(path) else "the file does not exist"
        ) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImage("not a regular file")
    if not status.st_size:
        raise UnreadableImage("the file is empty")
    if status.st_size > MAX_FILE_BYTES:
        raise UnreadableImage(f"the file is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return status


def read_file(path: str | os.PathLike[str]) -> bytes:
    """The content of an image file."""
    check_file(path)
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise UnreadableImage(f"cannot read the file: {error.strerror}") from error


def load_image(path: str | os.PathLike[str], *, min_side: int | None = None) -> Image.Image:
    """Read and decode a file, as `decode_image` does."""
    return decode_image(read_file(path), min_side=min_side)


def decode_image(content: bytes, *, min_side: int | None = None) -> Image.Image:
    """An upright 8-bit RGB image, with transparency laid on white.

    With `min_side`, a large JPEG is decoded at a reduced size that is no smaller than that.
    """
    try:
        image = _open_deep(content) or _open(content, min_side)
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)
    except UnreadableImage:
        raise
    except Image.UnidentifiedImageError as error:
        raise UnreadableImage("not an image in a known format") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"larger than the limit of {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # decoders raise nearly every kind of error on damaged data
        raise UnreadableImage(f"damaged image: {error}") from error


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(f"{width} × {height} is over the limit of {MAX_PIXELS:,} pixels")


def _open(content: bytes, min_side: int | None) -> Image.Image:
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    _check_size(*image.size)
    if min_side:
        image.draft(None, (min_side, min_side))
    image.load()
    return image


def _open_deep(content: bytes) -> Image.Image | None:
    """Decode a PNG or TIFF with over 8 bits a sample, whose colours Pillow would cut or refuse."""
    if content.startswith(b"\x89PNG") and content[24:25] == b"\x10":  # the header's bit depth
        import imagecodecs

        orientation = _open(content, None).getexif().get(ExifTags.Base.Orientation, 1)
        samples = imagecodecs.png_decode(content)
    elif content.startswith(_TIFF_SIGNATURES):
        import tifffile

        with tifffile.TiffFile(io.BytesIO(content)) as tiff:
            page = tiff.pages.first
            if page.bitspersample <= 8 or page.photometric > tifffile.PHOTOMETRIC.RGB:
                return None
            _check_size(page.imagewidth, page.imagelength)
            if page.samplesperpixel > 4 or page.imagedepth > 1:
                raise UnreadableImage("a TIFF with many bands or slices; export three as RGB")
            orientation = int(page.tags.valueof("Orientation", 1))
            samples = page.asarray()
            if "S" in page.axes:
                samples = np.moveaxis(samples, page.axes.index("S"), -1)
                if set(page.extrasamples) == {tifffile.EXTRASAMPLE.UNSPECIFIED}:
                    # Further bands, such as infrared, are not transparency.
                    samples = samples[..., : 3 if page.samplesperpixel >= 3 else 1]
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                samples = np.nanmax(samples) - samples
    else:
        return None
    image = _from_samples(samples)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return image


def _from_samples(samples: np.ndarray) -> Image.Image:
    samples = np.atleast_3d(samples)
    colours = 3 if samples.shape[2] >= 3 else 1
    bands = [_to_8_bits(samples[..., :colours])]
    if samples.shape[2] > colours:
        bands.append(_to_8_bits(samples[..., colours:]))
    pixels = np.concatenate(bands, axis=2)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _to_8_bits(samples: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual range that holds the data, so dark and bright stay apart."""
    values = samples.astype(np.float32)
    finite = np.isfinite(values)
    low = float(values.min(initial=np.inf, where=finite))
    high = float(values.max(initial=-np.inf, where=finite))
    ranges = [2.0**depth - 1 for depth in _SENSOR_DEPTHS]
    if samples.dtype.kind == "f":
        ranges.insert(0, 1.0)
    # Data that would fill under an eighth of every usual range is in units of its own.
    white = next((top for top in ranges if top / 8 <= high <= top), None)
    if white and low >= 0:
        low, high = 0.0, white
    scaled = (values - low) * (255 / (high - low)) if high > low else np.zeros_like(values)
    return np.rint(np.nan_to_num(scaled, posinf=255, neginf=0)).astype(np.uint8)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        image = _from_samples(np.asarray(image))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
