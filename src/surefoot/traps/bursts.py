"""Cameras from folders, and bursts from capture times."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

MAX_GAP = 30  # seconds between two frames of a burst
# Without times, frames are one burst only if they are nearly the same picture. Two nights at one
# camera can look alike, and joining them costs more than splitting a burst does.
SAME_BURST_CORRELATION = 0.9
MAX_FRAMES_A_SECOND = 20  # any more, and the clock has stopped

# What cameras put on a card. Without DCIM above it, only a maker's own name marks such a folder.
MAKERS_FOLDER = r"\d{3}_?(RECNX|EK113|BTCF|MFCAM|STLTH|DSCIM|CUDDY|SYCAM)"
_CARD_FOLDERS = re.compile(rf"/(DCIM(/\d{{3}}[^/]*)?|\d{{3}}MEDIA|{MAKERS_FOLDER})$", re.IGNORECASE)


def camera_names(root: Path, names: Sequence[str]) -> list[str]:
    """Each file's folder under `root`, less any part such as DCIM/100RECNX."""
    root = Path(os.path.normpath(root))
    cameras = {}
    folders = [os.path.dirname(name) for name in names]  # noqa: PTH120 (called for every file)
    for folder in set(folders):
        camera = Path(_CARD_FOLDERS.sub("", Path(os.path.normpath(root / folder)).as_posix()))
        if root.is_relative_to(camera):
            camera = Path(camera.name or "camera")
        elif camera.is_relative_to(root):
            camera = camera.relative_to(root)
        cameras[folder] = camera.as_posix()
    return [cameras[folder] for folder in folders]


def shooting_order(names: Sequence[str], times: np.ndarray) -> np.ndarray:
    """The positions of one camera's files, from the first taken to the last.

    Cameras number their files, which holds when a clock is reset. Times decide only if the names
    plainly do not follow them.
    """
    keys = [re.sub(r"\d+", lambda number: number[0].zfill(20), name.lower()) for name in names]
    order = np.array(sorted(range(len(names)), key=keys.__getitem__), int)
    steps = np.diff(times[order]) / np.timedelta64(1, "s")
    # Names that are out of order put frames that were taken together apart.
    by_time = order[np.argsort(times[order], kind="stable")]
    together = np.diff(times[by_time]) / np.timedelta64(1, "s") <= MAX_GAP
    in_step = np.sum((steps >= 0) & (steps <= MAX_GAP)) >= 0.6 * together.sum()
    return order if in_step and np.sum(steps < 0) <= 0.4 * len(steps) + 1 else by_time


def gaps_before(times: np.ndarray) -> np.ndarray:
    """For frames in order, the seconds since the last. NaN where the clock does not tell."""
    _, second, counts = np.unique(times, return_inverse=True, return_counts=True)
    gaps = np.diff(times, prepend=times[:1]) / np.timedelta64(1, "s")
    return np.where((gaps == 0) & (counts[second] > MAX_FRAMES_A_SECOND), np.nan, gaps)


def continues_burst(gap: float, correlation: float) -> bool:
    """Whether a frame belongs with the last, by its gap or else by how alike the two look."""
    return correlation >= SAME_BURST_CORRELATION if np.isnan(gap) else -1 <= gap <= MAX_GAP
