"""Frames and capture times of video clips, through PyAV."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import Image

from surefoot.io.images.decoding import UnreadableImage, check_file
from surefoot.io.images.folders import VIDEO_SUFFIXES

SAMPLED_FRAMES = 12
# Named so that a mislabelled playlist never makes FFmpeg open other files or addresses.
_CONTAINERS = "asf,avi,flv,matroska,mov,mpeg,mpegts"

File = str | os.PathLike[str]


def is_video(path: File) -> bool:
    """Whether the file's name is that of a clip."""
    return os.fspath(path).lower().endswith(VIDEO_SUFFIXES)


def sampled_frames(path: File) -> Iterator[tuple[float, Image.Image]]:
    """Distinct frames, each with its time in seconds from the start.

    They lie closer together at the start, when whatever set the camera off is still in view.
    """
    with _opened(path) as container:
        duration = (container.duration or 0) / 1e6 or SAMPLED_FRAMES
        last = -1.0
        for index in range(SAMPLED_FRAMES):
            seconds, frame = _decode(container, duration * (index / SAMPLED_FRAMES) ** 1.5)
            if seconds > last:
                yield seconds, _upright(frame)
            last = seconds


def frame_at(path: File, seconds: float) -> Image.Image:
    """The first frame at or after that time, or else the last one."""
    with _opened(path) as container:
        return _upright(_decode(container, seconds)[1])


def frame_rate(path: File) -> float:
    """Frames a second."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        return float(stream.average_rate or stream.guessed_rate)


def creation_time(path: File) -> datetime:
    """The time that the clip states. Trail cameras write their own clock, and call it UTC."""
    with _opened(path) as container:
        return datetime.fromisoformat(container.metadata["creation_time"][:19])


@contextmanager
def _opened(path: File) -> Iterator[Any]:
    import av

    check_file(path)
    options = {"format_whitelist": _CONTAINERS}
    try:
        with (
            Path(path).open("rb") as file,
            av.open(file, "r", options=options) as container,
        ):
            yield container
    except Exception as error:  # decoders raise nearly every kind of error on damaged data
        reason = getattr(error, "strerror", None) or error
        raise UnreadableImage(f"damaged video: {reason}") from error


def _decode(container: Any, seconds: float) -> tuple[float, Any]:
    stream = container.streams.video[0]
    start, tick = stream.start_time or 0, float(stream.time_base)
    # Some containers can only seek to a later frame than the one asked for.
    for origin in (start + int(seconds / tick), 0):
        container.seek(origin, stream=stream)
        found = None
        for frame in container.decode(stream):
            time = ((frame.pts or 0) - start) * tick
            if origin and found is None and time > seconds + 0.1:
                break
            found = time, frame
            if time >= seconds - 0.001:
                break
        if found:
            return found
    raise ValueError("it has no frames")


def _upright(frame: Any) -> Image.Image:
    return frame.to_image().rotate(frame.rotation, expand=True)
