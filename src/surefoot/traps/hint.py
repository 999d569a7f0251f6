"""Whether a folder looks like camera-trap cards, so that a plain run can suggest the option."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surefoot.io.images.capture_times import capture_time
from surefoot.io.images.decoding import UnreadableImage, load_image
from surefoot.traps import bursts, motion

PAIRS = 7  # of neighbouring files, spread over the folder
MIN_BYTES = 8_000  # no trail camera's photo is smaller


def looks_like_cards(root: Path, names: Sequence[str]) -> bool:
    """Whether most files lie in a trail camera's folders, or most neighbours are one burst."""
    if len(names) < PAIRS:
        return False
    starts = np.linspace(0, len(names) - 2, PAIRS).astype(int)
    folders = [(root / names[start]).parent.name for start in starts]
    if 2 * sum(bool(re.fullmatch(bursts.MAKERS_FOLDER, name, re.I)) for name in folders) > PAIRS:
        return True
    misses = 0
    for start in starts:
        misses += not _is_burst([root / name for name in names[start : start + 2]])
        if 2 * misses > PAIRS:
            return False
    return True


def _is_burst(paths: list[Path]) -> bool:
    """One scene, and either seconds apart or under an info bar."""
    try:
        if paths[0].stat().st_size < MIN_BYTES:
            return False
        first, second = (motion.Thumbnail.of(load_image(p, min_side=motion.HEIGHT)) for p in paths)
    except (OSError, UnreadableImage):
        return False
    if first.signature @ second.signature < 0.7:
        return False
    before, after = map(capture_time, paths)
    if before and after:
        return abs((after - before).total_seconds()) <= bursts.MAX_GAP
    return first.scene != slice(0, motion.HEIGHT)
