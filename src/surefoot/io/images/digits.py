"""The handwritten digits that ship with scikit-learn (Alpaydin and Kaynak 1998), as files."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

from surefoot.errors import InputError

NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
EXAMPLES_PER_CLASS = 4
IMAGES = 300
INKIEST = 16


def write_digits(folder: Path) -> dict[str, str]:
    """Write `examples/CLASS/` and `images/`. Returns the true class of each file in the latter."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give a new or empty folder.")
    digits = load_digits()
    room = dict.fromkeys(NAMES, EXAMPLES_PER_CLASS)
    truth: dict[str, str] = {}
    for row in np.random.default_rng(0).permutation(len(digits.target)):
        name, file = NAMES[digits.target[row]], f"{row:04}.png"
        if room[name]:
            room[name] -= 1
            place = folder / "examples" / name
        elif len(truth) < IMAGES:
            truth[file] = name
            place = folder / "images"
        else:
            continue
        place.mkdir(parents=True, exist_ok=True)
        pixels = 255 - digits.images[row] * (255 / INKIEST)
        Image.fromarray(pixels.astype(np.uint8)).save(place / file)
    return truth
