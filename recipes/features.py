"""A set's features under the default encoders, in one NPZ file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.encode import checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.text import TextSide
from surefoot.encode.towers import ClipImageTower, DinoTower

KEYS = {
    "embedding": "siglip",
    "early": "layer3",
    "middle": "layer6",
    "late": "layer9",
    "ssl": "dinov2",
}


def write_features(folder: Path, file: Path, precision: str) -> None:
    """Write `paths`, `labels`, `classes`, `text`, `logit_scale`, and each view in float16."""
    siglip = checkpoint.Checkpoint.resolve(checkpoint.DEFAULT_CHECKPOINT)
    dino = checkpoint.Checkpoint.resolve(checkpoint.DINOV2_CHECKPOINT)
    images = sorted([*folder.glob("train/*/*"), *folder.glob("test/*/*")], key=Path.as_posix)
    classes, labels = np.unique([image.parent.name for image in images], return_inverse=True)
    encoder = Encoder([ClipImageTower(siglip), DinoTower(dino)], precision=precision)
    views = encoder.features([str(image) for image in images])
    text = TextSide(siglip, json.loads((folder / "set.json").read_text("utf-8"))["template"])
    halves: dict[str, Any] = {KEYS[view]: array.astype(np.float16) for view, array in views.items()}
    np.savez(
        file,
        paths=[image.relative_to(folder).as_posix() for image in images],
        labels=labels,
        classes=classes,
        text=text.embed(classes.tolist()),
        logit_scale=text.logit_scale(),
        **halves,
    )
