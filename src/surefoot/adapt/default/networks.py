"""The weights of the small networks, which `recipes/refit_head.py` fits."""

import json
from functools import cache
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_name("weights.json")


@cache
def shipped(name: str, *, mixed: bool = False) -> dict[str, np.ndarray]:
    """The arrays of "rounds" or of "confidence". Mixed classes have a pair of their own."""
    stored = json.loads(PATH.read_text(encoding="utf-8"))["mixed " * mixed + name]
    return {key: np.array(values, np.float32) for key, values in stored.items()}
