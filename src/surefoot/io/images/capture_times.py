"""When each photo was taken, from its EXIF data."""

import warnings
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from PIL import ExifTags, Image

from surefoot import progress
from surefoot.io.images.decoding import FORMATS, check_file


def capture_times(root: Path, paths: Sequence[str]) -> list[datetime | None]:
    """The time on the camera's clock for each image, or None where its file does not say."""
    times = []
    with progress.task("Reading capture times", len(paths)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # many cameras write faulty EXIF data
        for path in paths:
            times.append(_capture_time(root / path))
            advance(1)
    return times


def _capture_time(path: Path) -> datetime | None:
    try:
        check_file(path)
        with Image.open(path, formats=FORMATS) as image:
            tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
        # The plain DateTime tag is left alone: editors set it to the time of the edit.
        text = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTimeDigitized]
        return datetime.strptime(text[:19].replace("-", ":"), "%Y:%m:%d %H:%M:%S")
    except Exception:  # no tag, an unset clock, or any of the ways in which a file is damaged
        return None
