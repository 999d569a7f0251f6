"""A detector's boxes: MegaDetector's JSON, which AddaxAI also writes, or SpeciesNet's."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.labels import label_key
from surefoot.errors import InputError
from surefoot.io.images.folders import Listing
from surefoot.io.paths import Parts, parts_of

ANIMAL, PERSON, VEHICLE = "animal", "person", "vehicle"
# The names that detectors and users give to what is not wildlife.
KINDS = {
    **dict.fromkeys(("person", "people", "human", "humans", "homo sapiens"), PERSON),
    **dict.fromkeys(("vehicle", "vehicles", "car"), VEHICLE),
}
USUAL_CATEGORIES = {"1": ANIMAL, "2": PERSON, "3": VEHICLE}
TYPICAL_THRESHOLD = 0.2  # MegaDetector 5's, for a file that does not state its own
PATHS_TRIED = 1000


def kind_of(name: str) -> str:
    """ANIMAL, PERSON or VEHICLE, for a category or class of that name."""
    return KINDS.get(label_key(name), ANIMAL)


@dataclass(frozen=True, slots=True)
class Detection:
    """The surest box in one file. Its confidence is 0 if the detector saw nothing there.

    Attributes:
        box: x, y, width and height, as fractions of the frame.
        seconds: The time of its frame, in a clip.
    """

    confidence: float = 0.0
    kind: str = ANIMAL
    box: tuple[float, ...] = (0.0, 0.0, 1.0, 1.0)
    seconds: float = 0.0


@dataclass(frozen=True)
class Boxes:
    """Detections by the full path of their file here.

    Attributes:
        threshold: The confidence at which a box is as likely real as not.
    """

    detections: dict[Parts, Detection]
    threshold: float

    @classmethod
    def read(cls, path: str | os.PathLike[str], images: Listing) -> Self:
        """Read the file, whose paths may start in any folder above `images`, on any machine."""
        try:
            content = json.loads(Path(path).read_bytes())
            found = dict(filter(None, (_entry(entry, content) for entry in _entries(content))))
            stated = content.get("info", {}).get("detector_metadata") or {}
            threshold = float(stated.get("typical_detection_threshold", TYPICAL_THRESHOLD))
        except OSError as error:
            raise InputError(f"Cannot read the boxes {path}: {error.strerror}.") from error
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path} is not MegaDetector's or SpeciesNet's JSON: {cause}."
            ) from error
        return cls(_placed(found, Path(path), images), min(max(threshold, 0.01), 0.99))

    def of(self, listing: Listing) -> dict[int, Detection]:
        """By position in the listing, what the detector found in the files that it read."""
        found = (self.detections.get(_full(path)) for path in listing.paths)
        return {row: detection for row, detection in enumerate(found) if detection}


def _entries(content: dict[str, Any]) -> list[dict[str, Any]]:
    return list(content["predictions"] if "predictions" in content else content["images"])


def _entry(entry: dict[str, Any], content: dict[str, Any]) -> tuple[Parts, Detection] | None:
    """None for a file that the detector failed on."""
    name = entry["filepath"] if "predictions" in content else entry["file"]
    if entry.get("failure") or entry.get("detections") is None:
        return None
    best, categories = Detection(), content.get("detection_categories", {})
    for found in entry["detections"]:
        # The format says that any further category which is not listed is no detection.
        number = str(found["category"])
        label = found.get("label") or categories.get(number) or USUAL_CATEGORIES.get(number)
        if label and not (confidence := float(found["conf"])) <= best.confidence:
            box = tuple(map(float, found["bbox"]))
            if len(box) != 4 or not all(-0.1 <= value <= 1.1 for value in (*box, confidence)):
                raise ValueError(f"the box or confidence of {name} is not in fractions from 0 to 1")
            seconds = found.get("frame_number", 0) / (entry.get("frame_rate") or float("inf"))
            best = Detection(confidence, kind_of(label), box, seconds)
    return parts_of(name), best


def _placed(found: dict[Parts, Detection], file: Path, images: Listing) -> dict[Parts, Detection]:
    """Give every path the one beginning that fits the images best.

    Cameras reuse names, so matching each path by its end would lend boxes to other cards.
    """
    here = {_full(path) for path in images.paths}
    sample = [
        names[row] for names in [list(found)] for row in sampled_rows(len(names), PATHS_TRIED)
    ]
    inner = Path(os.path.commonpath(images.paths))
    bases = [_full(folder) for folder in (file.absolute().parent, inner, *inner.parents)] + [()]
    for cut in range(max(map(len, sample), default=0)):
        base = max(bases, key=lambda base: sum(base + path[cut:] in here for path in sample))
        placed = {base + path[cut:]: detection for path, detection in found.items()}
        if len(placed) == len(found) and not here.isdisjoint(placed):
            return placed
    example = f", such as {'/'.join(sample[0])}," if sample else ""
    raise InputError(f"None of the files in {file}{example} is among the images in {images.root}.")


def _full(path: str | Path) -> Parts:
    return parts_of(os.path.abspath(path))  # noqa: PTH100 (links must stay as they are named)
