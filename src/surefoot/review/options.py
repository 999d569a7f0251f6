"""`settings.json`: a review's seed and options, so that the bare command carries on with them."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

from surefoot.classifier import Classifier
from surefoot.estimate.outlook import check_target
from surefoot.io.store.atomic import atomic_path
from surefoot.io.store.parts import reading

JOB_OPTIONS = ("target_accuracy", "target_recall", "boxes")  # the others are `Classifier`'s


def merged_options(
    path: Path, seed: int | None, given: dict[str, Any]
) -> tuple[int, dict[str, Any]]:
    """The stored seed and options, under those that are given now."""
    stored: dict[str, Any] = {"seed": secrets.randbits(32), "options": {}}
    with reading(path):
        if path.exists():
            stored = json.loads(path.read_text("utf-8"))
        seed, options = stored["seed"] if seed is None else seed, dict(stored["options"])
    options |= {name: value for name, value in given.items() if value is not None}
    Classifier(**{name: value for name, value in options.items() if name not in JOB_OPTIONS})
    if "target_accuracy" in options:
        check_target(options["target_accuracy"])
    for name in options.keys() & {"model", "boxes"}:
        file = Path(options[name])  # the next start may be from another working folder
        options[name] = str(file.resolve()) if file.exists() else os.fspath(options[name])
    return seed, options


def save_options(path: Path, seed: int, options: dict[str, Any]) -> None:
    with atomic_path(path, rescue=False) as scratch:
        scratch.write_text(json.dumps({"seed": seed, "options": options}, indent=1), "utf-8")
