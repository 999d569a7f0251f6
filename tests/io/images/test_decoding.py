import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from surefoot.io.images import decoding as images
from surefoot.io.images.decoding import UnreadableImage, decode_image, load_image

RAMP = np.tile(np.linspace(0, 1, 64), (32, 1))
PICTURE = (np.stack([RAMP, 1 - RAMP, RAMP.T[:32].repeat(2, axis=1)], axis=2) * 255).astype(np.uint8)


def saved(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def tiff(samples, **options):
    content = io.BytesIO()
    tifffile.imwrite(content, samples, **options)
    return content.getvalue()


def distance(image, expected):
    return np.abs(np.asarray(image, float) - expected).mean()


@pytest.mark.parametrize(
    ("orientation", "stored"),
    {
        1: PICTURE,
        2: PICTURE[:, ::-1],
        3: PICTURE[::-1, ::-1],
        4: PICTURE[::-1],
        5: PICTURE.transpose(1, 0, 2),
        6: np.rot90(PICTURE),
        7: np.rot90(PICTURE, 2).transpose(1, 0, 2),
        8: np.rot90(PICTURE, 3),
    }.items(),
)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_every_orientation_comes_upright(orientation, stored, kind):
    exif = Image.Exif()
    exif[274] = orientation
    assert distance(decode_image(saved(Image.fromarray(stored), kind, exif=exif)), PICTURE) < 4


def test_real_photos_in_four_orientations_agree(shared_data):
    first, *others = (load_image(f) for f in sorted((shared_data / "formats/exif").glob("*.jpg")))
    assert len(others) == 3
    assert all(distance(other, np.asarray(first)) < 8 for other in others)


def test_png_suite_is_neither_blank_nor_refused(shared_data):
    files = sorted((shared_data / "formats/png").glob("*.png"))
    assert files
    for file in files:
        image = load_image(file)
        assert image.mode == "RGB"
        assert np.asarray(image).std() > 10, file.name


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("P", "GIF"), ("1", "PNG")],
        *[("L", "JPEG"), ("RGB", "HEIF"), ("RGB", "WEBP"), ("RGB", "BMP")],
    ],
)
def test_modes_and_formats_look_as_in_a_viewer(mode, kind):
    image = Image.fromarray(PICTURE).convert(mode)
    assert distance(decode_image(saved(image, kind)), np.asarray(image.convert("RGB"))) < 4


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_lies_on_white(mode):
    options = {"transparency": 0} if mode == "P" else {}
    assert distance(decode_image(saved(Image.new(mode, (8, 8)), "PNG", **options)), 255) == 0


@pytest.mark.parametrize(
    "samples",
    [
        (RAMP * 65535).astype(np.uint16),
        (RAMP * 4095).astype(np.uint16),
        RAMP.astype(np.float32),
        (RAMP * 255).astype(np.float64),
        (RAMP * 3000 - 1000).astype(np.int16),
        (RAMP * 1e-3).astype(np.float32),
    ],
)
def test_deep_samples_fill_the_range(samples):
    expected = RAMP[..., None] * 255
    assert distance(decode_image(tiff(samples)), expected) < 1
    assert distance(decode_image(tiff(np.dstack([samples] * 3), photometric="rgb")), expected) < 1
    if samples.dtype == np.uint16:
        assert distance(decode_image(saved(Image.fromarray(samples), "PNG")), expected) < 1


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"some notes", "not an image"),
        (saved(Image.fromarray(PICTURE), "JPEG", quality=100)[:-300], "truncated"),
    ],
)
def test_a_bad_file_gives_its_reason(tmp_path, content, reason):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UnreadableImage, match=reason):
        load_image(tmp_path / "a.jpg")


def test_the_pixel_limit_holds(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    for content in (saved(Image.fromarray(PICTURE), "PNG"), tiff(RAMP)):
        with pytest.raises(UnreadableImage, match="64 × 32 is over the limit of 1,000"):
            decode_image(content)


def test_a_large_jpeg_is_decoded_small_but_not_too_small():
    content = saved(Image.fromarray(PICTURE).resize((2000, 1500)), "JPEG")
    assert decode_image(content, min_side=336).size == (500, 375)
