"""Rebuild traps/presence_weights.json: python -m recipes --only traps

The `train` half of trap_bursts is cut into bursts of three frames, of which some are wholly empty.
Run it after refit_motion, whose strengths it reads.
"""

import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from surefoot.classifier.camera_traps.viewer import Viewer
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import identify
from surefoot.encode.text import TextSide
from surefoot.encode.towers import ClipImageTower
from surefoot.io.images.boxes import ANIMAL
from surefoot.io.images.folders import Listing
from surefoot.traps import presence
from surefoot.traps.blocks import Block
from surefoot.traps.cards import Cards
from surefoot.traps.survey import Survey

BURST = 3
WEIGHTS = Path(presence.__file__).with_name("presence_weights.json")


def short_bursts(root: Path) -> Cards:
    """Each burst is compared with itself alone, as the first one on a card would be."""
    sequences = defaultdict(list)
    with (root / "metadata.csv").open() as table:
        for row in sorted(csv.DictReader(table), key=lambda row: Path(row["path"]).name):
            if row["path"].startswith("train/"):
                sequences[row["sequence"]].append(row["path"])
    # Counted from the end, where the empty frames are.
    runs = [s[end - BURST : end] for s in sequences.values() for end in range(len(s), 2, -BURST)]
    listing = Listing(root, [name for run in runs for name in run], [])
    files, gaps, frames = identify(listing.paths), np.array([np.inf, 1, 1]), []
    for rows in np.arange(len(files)).reshape(-1, BURST):
        frames.append(Block(rows, [files[row] for row in rows], gaps, slice(None)).read()[0])
        frames[-1]["file"] = rows
    survey = Survey(files, [], np.zeros(0, "M8[s]"), np.concatenate(frames), {})
    return Cards(listing, survey, np.full(len(files), np.nan), np.full(len(files), ANIMAL))


def main(images: Path) -> None:
    """`images` is the folder that holds the data sets."""
    root = images / "trap_bursts"
    cards, checkpoint = short_bursts(root), Checkpoint.resolve(DEFAULT_CHECKPOINT)
    labels = np.array([name.split("/")[1] for name in cards.listing.names])
    text = TextSide(checkpoint, json.loads((root / "set.json").read_text())["template"])
    viewer = Viewer(Encoder([ClipImageTower(checkpoint)]), text, sorted(set(labels) - {"empty"}))
    looks = viewer.look(cards, cards.key_frames()).appearance
    strength, animal = cards.highest(cards.frames["strength"]), cards.highest(labels != "empty")
    kept = ~np.isnan(strength)

    def fitted(**features: np.ndarray) -> dict[str, float]:
        # With balanced classes, the log-odds are a log likelihood ratio.
        model = LogisticRegression(class_weight="balanced", C=0.3)
        model.fit(np.column_stack(list(features.values()))[kept], animal[kept])
        values = np.r_[model.coef_[0], model.intercept_].round(2).tolist()
        return dict(zip([*features, "bias"], values, strict=True))

    weights = {
        "appearance": fitted(slope=looks),
        "burst": fitted(strength=strength, appearance=looks),
    }
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
