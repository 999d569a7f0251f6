import io
import struct
import zlib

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


NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8))
JPEG, PNG = saved(NOISE, "JPEG"), saved(NOISE, "PNG")


def turned_jpeg_with(tag, kind, count, value, extra=b""):
    entries = (
        struct.pack("<HHHII", 2, 0x112, 3, 1, 6) + struct.pack("<HHI", tag, kind, count) + value
    )
    exif = b"Exif\0\0II*\0\x08\0\0\0" + entries + bytes(4) + extra
    return JPEG[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + JPEG[2:]


def png_with(kind, data, checksum=None):
    checksum = zlib.crc32(kind + data) if checksum is None else checksum
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)
    return PNG[:33] + chunk + PNG[33:]


@pytest.mark.parametrize(
    ("content", "clean", "turns"),
    [
        (turned_jpeg_with(0x11A, 10, 1, struct.pack("<I", 38), struct.pack("<ii", -1, 0)), JPEG, 3),
        (turned_jpeg_with(0x128, 2, 2, b"2\0\0\0"), JPEG, 3),
        (turned_jpeg_with(0x8769, 4, 1, b"\xff\xff\xff\x7f"), JPEG, 3),
        (JPEG[:2] + b"\xff\xe1\0\x0cExif\0\0junk" + JPEG[2:], JPEG, 0),
        (JPEG[:2] + b"\xff\xe2\0\x0aMPF\0junk" + JPEG[2:], JPEG, 0),
        (JPEG[:2] + b"\xff\xe2\0\x0eICC_PROFILE\0" + JPEG[2:], JPEG, 0),
        (JPEG[:-2], JPEG, 0),
        (JPEG + b"a trailer", JPEG, 0),
        (png_with(b"eXIf", b"\0\x08\0\x02\x01\x12\0\x03aaaa"), PNG, 0),
        (png_with(b"iCCP", b"x\0\0" + zlib.compress(bytes(1_500_000))), PNG, 0),
        (png_with(b"tEXt", b"Author\0me", checksum=0), PNG, 0),
        (png_with(b"pHYs", b"\0"), PNG, 0),
        (PNG[:-12], PNG, 0),
    ],
    ids=range(13),
)
def test_whole_pixels_are_read_whatever_their_metadata(content, clean, turns):
    assert distance(decode_image(content), np.rot90(decode_image(clean), turns)) == 0


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("min_side", [None, 12])
def test_a_jpeg_that_lost_data_but_kept_its_end_is_damaged(options, mode, min_side):
    whole = saved(NOISE.convert(mode), "JPEG", **options)
    fifth = len(whole) // 5 - 50
    cuts = [whole[:fifth] + whole[-2:], whole[:fifth] + bytes(4 * fifth) + whole[-2:]]
    for content in (*cuts, whole[:fifth] + whole[-100:]):
        with pytest.raises(UnreadableImage, match="damaged"):
            decode_image(content, min_side=min_side)
    grey = saved(Image.new("L", (64, 64), 128).convert(mode), "JPEG", **options)
    assert distance(decode_image(grey, min_side=min_side), 128) <= 1


@pytest.mark.parametrize(
    ("dtype", "level", "odd"),
    [
        *[("u2", 12, 65535), ("u2", 1, 65535), ("i2", 12, -32768), ("i2", 12, -5000)],
        *[("f4", 1 / 255, odd) for odd in (-9999, -1, 1e6, -3.4e38, np.nan, np.inf)],
    ],
)
def test_one_odd_pixel_leaves_the_picture_unchanged(dtype, level, odd):
    samples = (PICTURE[..., 0].astype(float) * level).astype(dtype)
    clean = np.asarray(decode_image(tiff(samples)))
    samples[0, 30] = samples[9, 40] = odd
    np.testing.assert_array_equal(decode_image(tiff(samples)), clean)


@pytest.mark.parametrize(
    ("dtype", "tops"),
    [
        ("u2", np.geomspace(100, 65000, 40)),
        ("f4", np.geomspace(0.01, 1, 20)),
        ("f4", range(20, 400, 40)),
    ],
)
def test_brighter_frames_stay_brighter(dtype, tops):
    means = [np.mean(decode_image(tiff((RAMP * top).astype(dtype)))) for top in tops]
    assert (np.diff(means) > 0).all()
    assert means[0] > 15


def test_an_image_in_memory_follows_the_rules_for_files():
    exif = Image.Exif()
    exif[274] = 6
    opened = Image.open(io.BytesIO(saved(Image.fromarray(np.rot90(PICTURE)), "PNG", exif=exif)))
    for image in (opened, PICTURE, PICTURE / 255, PICTURE.astype(int), PICTURE.astype(float)):
        assert distance(images.from_memory(image), PICTURE) == 0
    assert distance(images.from_memory(images.from_memory(opened)), PICTURE) == 0
    assert opened.size == (32, 64)
    with pytest.raises(UnreadableImage, match="shape"):
        images.from_memory(np.zeros((2, 8, 8, 3)))
