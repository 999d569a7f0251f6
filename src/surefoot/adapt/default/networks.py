"""The weights of the two small networks, which `benchmarks/refit_head.py` fits."""

import json
from functools import cache
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_name("weights.json")


@cache
def shipped(name: str) -> dict[str, np.ndarray]:
    """The arrays of "rounds" or of "confidence"."""
    stored = json.loads(PATH.read_text(encoding="utf-8"))[name]
    return {key: np.array(values, np.float32) for key, values in stored.items()}
