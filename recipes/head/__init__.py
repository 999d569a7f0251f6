"""The default head's recipe, and the weights that it gives without each fold's sets."""

import json
from pathlib import Path

from surefoot.adapt.default.weights import Weights, shipped

HELD_OUT = Path(__file__).with_name("held_out.json")
FOLDS = (
    ("trap_bursts", "eurosat", "magnetic_tiles"),
    ("trap_night", "neu_steel", "cifar100", "hive_bees"),
    ("coffee_leaves", "grocery", "reef_fish"),
    ("solar_thermal", "blood_cells", "lung_ultrasound"),
)


def weights_without(name: str) -> Weights:
    """Weights whose fit never saw the set `name`."""
    for fold, record in zip(FOLDS, json.loads(HELD_OUT.read_text("utf-8")), strict=True):
        if name in fold:
            return Weights.from_record(record)
    return shipped()
