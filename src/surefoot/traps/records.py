"""Independent detections: what ecologists count, in place of photos."""

from collections.abc import Sequence

import numpy as np

INDEPENDENCE = 30.0  # minutes


def detections(
    cameras: Sequence[str] | np.ndarray,
    species: Sequence[str] | np.ndarray,
    times: np.ndarray,
    minutes: float = INDEPENDENCE,
    bursts: np.ndarray | None = None,
) -> list[np.ndarray]:
    """The rows of each detection, by camera, species and time.

    A detection starts `minutes` or more after the last photo of that species at that camera, as
    under camtrapR's "lastRecord". A burst is never split, and one without a time stands alone.
    """
    times = np.asarray(times, "M8[s]")
    bursts = np.arange(len(times)) if bursts is None else bursts
    keys = [np.unique(np.asarray(names), return_inverse=True)[1] for names in (species, cameras)]
    order = np.lexsort((bursts, times, *keys))
    gaps = np.diff(times[order]) / np.timedelta64(1, "s")
    same = (np.diff(keys[0][order]) == 0) & (np.diff(keys[1][order]) == 0)
    joined = same & ((gaps < 60 * minutes) | (np.diff(bursts[order]) == 0))
    return np.split(order, np.flatnonzero(~joined) + 1) if len(order) else []


def independent_detections(
    cameras: Sequence[str] | np.ndarray,
    species: Sequence[str] | np.ndarray,
    times: np.ndarray,
    minutes: float = INDEPENDENCE,
    bursts: np.ndarray | None = None,
) -> np.ndarray:
    """The row that starts each of `detections`."""
    return np.array([rows[0] for rows in detections(cameras, species, times, minutes, bursts)], int)
