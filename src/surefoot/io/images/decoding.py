"""Decoding an image, from a file or from memory, into what a viewer would show."""

import io
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms

from surefoot.errors import InputError
from surefoot.io.images.bit_depth import to_8_bits
from surefoot.io.images.damage import JPEG_END, JPEG_START, has_lost_data, without_metadata

# Above the largest phone sensors, which have 200 megapixels.
MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2_000_000_000
# Named so that a mislabelled file never reaches a plugin that starts another program (EPS).
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_INFO = {"icc_profile", "transparency"}
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
# Pillow's own limit is lower than ours, which `_check_size` enforces before decoding.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Broken EXIF says nothing against the pixels.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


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
    with _explaining():
        try:
            return _decode(content, min_side)
        except Exception:  # Pillow refuses a whole file for one odd chunk or a large profile
            if (bare := without_metadata(content)) == content:
                raise
            return _decode(bare, min_side)


def from_memory(image: Image.Image | np.ndarray) -> Image.Image:
    """What `decode_image` gives, for a PIL image or an array (H, W) or (H, W, 1 to 4)."""
    if isinstance(image, Image.Image):
        _check_size(*image.size)
        with _explaining():  # Pillow decodes an opened file only now
            image.load()
            return _to_rgb(_upright(image))
    if not isinstance(image, np.ndarray):
        raise UnreadableImage(f"a {type(image).__name__} is not an image")
    samples = np.atleast_3d(image)
    if image.ndim not in (2, 3) or samples.shape[2] > 4 or image.dtype.kind not in "buif":
        raise UnreadableImage(
            f"an array of {image.dtype} with shape {image.shape} is not an image. "
            "Give numbers of shape (height, width) or (height, width, channels)"
        )
    if not image.size:
        raise UnreadableImage("the array is empty")
    _check_size(samples.shape[1], samples.shape[0])
    return _to_rgb(_from_samples(samples))


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except UnreadableImage:
        raise
    except Image.UnidentifiedImageError as error:
        raise UnreadableImage("not an image in a known format") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImage(f"larger than the limit of {MAX_PIXELS:,} pixels") from error
    except Exception as error:  # decoders raise nearly every kind of error on damaged data
        raise UnreadableImage(f"damaged image: {error}") from error


def _decode(content: bytes, min_side: int | None) -> Image.Image:
    return _to_rgb(_open_deep(content) or _upright(_open(content, min_side)))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(f"{width} × {height} is over the limit of {MAX_PIXELS:,} pixels")


def _open(content: bytes, min_side: int | None) -> Image.Image:
    is_jpeg = content.startswith(JPEG_START)
    if is_jpeg and not content.endswith(JPEG_END):
        content += JPEG_END  # some cameras leave it out, and a second one does no harm
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    _check_size(*image.size)
    if min_side:
        image.draft(None, (min_side, min_side))
    image.load()
    if is_jpeg and has_lost_data(image, content):
        raise UnreadableImage("damaged image: its data is truncated")
    return image


def _orientation(image: Image.Image) -> int:
    with suppress(Exception):  # broken EXIF raises nearly every kind of error
        return int(image.getexif()[ExifTags.Base.Orientation])
    return 1


def _upright(image: Image.Image, orientation: int | None = None) -> Image.Image:
    """Not `exif_transpose`, which also rewrites the other tags, and fails on odd ones."""
    turn = _UPRIGHT.get(orientation or _orientation(image))
    if turn is None:
        return image
    turned = image.transpose(turn)
    turned.info = {key: turned.info[key] for key in turned.info.keys() & _COLOUR_INFO}
    return turned


def _open_deep(content: bytes) -> Image.Image | None:
    """Decode a PNG or TIFF with over 8 bits a sample, whose colours Pillow would cut or refuse."""
    if content.startswith(b"\x89PNG") and content[24:25] == b"\x10":  # the header's bit depth
        import imagecodecs

        orientation = _orientation(_open(content, None))
        samples, inverted = imagecodecs.png_decode(content), False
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
            inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE
    else:
        return None
    return _upright(_from_samples(samples, inverted=inverted), orientation)


def _from_samples(samples: np.ndarray, *, inverted: bool = False) -> Image.Image:
    samples = np.atleast_3d(samples)
    colours = 3 if samples.shape[2] >= 3 else 1
    bands = [to_8_bits(samples[..., :colours])]
    if inverted:
        bands[0] = 255 - bands[0]
    if samples.shape[2] > colours:
        alpha = samples[..., colours:].astype(np.float32)
        opaque = next((top for top in (1, 255, 4095) if alpha.max() <= top), 65535)
        bands.append(np.rint(np.nan_to_num(alpha * 255 / opaque).clip(0, 255)).astype(np.uint8))
    pixels = np.concatenate(bands, axis=2)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        image = _from_samples(np.asarray(image))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):  # a broken profile leaves the plain conversion
            srgb, own = ImageCms.createProfile("sRGB"), io.BytesIO(profile)
            return ImageCms.profileToProfile(image, own, srgb, outputMode="RGB") or image
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
