"""MegaDetector's batch output format, version 1.4, which Timelapse imports."""

import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.io.export.observations import Observations
from surefoot.io.images.boxes import USUAL_CATEGORIES, kind_of
from surefoot.io.images.decoding import UnreadableImage
from surefoot.io.images.folders import IMAGE_SUFFIXES
from surefoot.io.images.videos import frame_rate, is_video
from surefoot.io.paths import as_text
from surefoot.io.store.outputs import output_path

CATEGORIES = {kind: number for number, kind in USUAL_CATEGORIES.items()}
NO_FRAME_RATE = -1  # the format's mark for a clip that cannot be read


def write_megadetector(seen: Observations, output: Path) -> None:
    """Write one detection for each file that is not background, with its label as the class."""
    names = sorted(set(seen.labels[~seen.empty]))
    classes = {name: str(number) for number, name in enumerate(names)}
    images = [_image(seen, row, classes) for row in range(len(seen.paths))]
    for item in seen.skipped:
        if item.path.lower().endswith(IMAGE_SUFFIXES) or is_video(item.path):
            clip = {"frame_rate": NO_FRAME_RATE} if is_video(item.path) else {}
            failure = {"failure": item.reason, "detections": None}
            images.append({"file": as_text(item.path), **failure, **clip})
    program = f"Surefoot {version('surefoot')}"
    content = {
        "info": {
            "format_version": "1.4",
            "detector": program,
            "classifier": program,
            "detector_metadata": {"typical_detection_threshold": 0.5},
        },
        "detection_categories": USUAL_CATEGORIES,
        "classification_categories": {number: name for name, number in classes.items()},
        "images": images,
    }
    with output_path(output) as scratch, scratch.open("w", encoding="ascii") as file:
        json.dump(content, file, indent=1)


def _image(seen: Observations, row: int, classes: dict[str, str]) -> dict[str, Any]:
    path, label, present = seen.paths[row], seen.labels[row], seen.present[row]
    image: dict[str, Any] = {
        "file": path,
        "labelled_by": "person" if seen.by_person[row] else "model",
        "check": bool(seen.check[row]),
        "detections": [],
    }
    frame = {}
    if is_video(path):
        image["frame_rate"] = NO_FRAME_RATE
        with suppress(UnreadableImage):
            image["frame_rate"] = frame_rate(seen.root / path)
        if image["frame_rate"] == NO_FRAME_RATE:
            return image | {"failure": "the clip cannot be read now", "detections": None}
        frame["frame_number"] = round(np.nan_to_num(seen.seconds[row]) * image["frame_rate"])
    if not seen.empty[row]:
        box = (0, 0, 1, 1) if np.isnan(seen.boxes[row]).any() else seen.boxes[row]
        given_present = min(seen.confidence[row] / present, 1)
        detection = {
            "category": CATEGORIES[kind_of(label)],
            "conf": round(float(present), 4),
            "bbox": [round(float(value), 4) for value in box],
            "classifications": [[classes[label], round(float(given_present), 4)]],
        }
        image["detections"].append(detection | frame)
    return image
