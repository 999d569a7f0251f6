"""When each photo or clip was taken, by the camera's clock."""

import warnings
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from PIL import ExifTags, Image

from surefoot import progress
from surefoot.io.images import videos
from surefoot.io.images.decoding import FORMATS, check_file

# Many cameras write faulty EXIF data.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


def capture_times(root: Path, paths: Sequence[str]) -> list[datetime | None]:
    """The time on the camera's clock for each image, or None where its file does not say."""
    times = []
    with progress.task("Reading capture times", len(paths)) as advance:
        for path in paths:
            times.append(capture_time(root / path))
            advance(1)
    return times


def capture_time(path: str | Path) -> datetime | None:
    """EXIF's time of a photo, or the creation time of a clip."""
    try:
        if videos.is_video(path):
            return videos.creation_time(path)
        check_file(path)
        with Image.open(path, formats=FORMATS) as image:
            tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
        # The plain DateTime tag is left alone: editors set it to the time of the edit.
        text = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTimeDigitized]
        return datetime.strptime(text[:19].replace("-", ":"), "%Y:%m:%d %H:%M:%S")
    except Exception:  # no tag, an unset clock, or any of the ways in which a file is damaged
        return None
