"""Drawn camera-trap cards: a textured scene under an info bar, which a coloured animal crosses."""

from datetime import datetime, timedelta

import av
import numpy as np
from PIL import ExifTags, Image, ImageDraw
from scipy import ndimage

WIDTH, HEIGHT = 320, 240
COLOURS = {"fox": (250, 60, 30), "jay": (10, 20, 150)}
START = datetime(2024, 5, 1, 6)


def frame(scene, animal=None, at=0.5, light=1.0, tick=0):
    """`at` is how far across the frame the animal's middle is."""
    ground = ndimage.gaussian_filter(np.random.default_rng(scene).normal(size=(HEIGHT, WIDTH)), 2)
    grain = np.random.default_rng(tick).normal(0, 1, (HEIGHT, WIDTH))
    grey = (light * (110 + 90 * ground) + grain).clip(10, 245).astype(np.uint8)
    image = Image.fromarray(grey).convert("RGB")
    draw = ImageDraw.Draw(image)
    if animal:
        draw.ellipse((at * WIDTH - 30, 130, at * WIDTH + 30, 170), fill=COLOURS[animal])
    draw.rectangle((0, 0, WIDTH, 13), fill="black")
    draw.text((4, 1), f"{tick * 1111:012}", fill="white")
    return image


def save(image, path, taken=None):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %X}"
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=92, exif=exif.tobytes())
    return path


def write_card(folder, scene, bursts, start=START, timed=True):
    """Each burst is a list of animals or None, an hour after the last. Gives {file: label}."""
    truth = {}
    for hour, animals in enumerate(bursts):
        for second, animal in enumerate(animals):
            tick = len(truth) + 1
            image = frame(scene, animal, 0.15 + (0.23 * tick) % 0.7, tick=tick)
            taken = start + timedelta(hours=hour, seconds=second) if timed else None
            path = save(image, folder / "DCIM" / "100RECNX" / f"IMG_{tick:04}.JPG", taken)
            truth[path] = animal or "empty"
    return truth


def write_clip(path, scene, animal, codec="mpeg4", taken=None):
    """Three seconds, in the first two of which the animal crosses."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        if taken:
            container.metadata["creation_time"] = f"{taken.isoformat()}Z"
        rate = 25 if codec == "mpeg2video" else 10
        stream, count = container.add_stream(codec, rate=rate), 3 * rate
        coder = stream.codec_context
        coder.width, coder.height, coder.bit_rate = WIDTH, HEIGHT, 2_000_000
        coder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for tick in range(count):
            image = frame(scene, animal if tick < count * 2 / 3 else None, 0.15 + tick / count)
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return path
