"""`settings.json`: a review's source, seed and options, so that the bare command carries on."""

import json
import os
import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from surefoot.classifier import Classifier
from surefoot.errors import InputError
from surefoot.estimate.missed import check_recall
from surefoot.estimate.outlook import check_target
from surefoot.io.store.atomic import atomic_path
from surefoot.io.store.parts import reading
from surefoot.review.sheets import path_from

SETTINGS = "settings.json"
JOB_OPTIONS = ("target_accuracy", "target_recall", "boxes")  # the others are `Classifier`'s


@dataclass(frozen=True)
class Setup:
    """A review of the table or images at `source`, which is kept in `folder`."""

    source: Path
    folder: Path
    seed: int = field(default_factory=lambda: secrets.randbits(32))
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def find(cls, source: Path, folder: Path | None) -> Self:
        """The stored setup, or a new one. A refit's table stands for the review that wrote it."""
        source = source.resolve() if source.is_dir() else source
        beside = source.parent / f"{source.name if source.is_dir() else source.stem}-review"
        is_refit = all((source.parent / name).exists() for name in (SETTINGS, "answers.jsonl"))
        if is_refit and source.name == "predictions.csv" and not folder and not beside.exists():
            return cls._read(source.parent.resolve())
        folder = (folder or beside).resolve()
        if (folder / SETTINGS).exists():
            return replace(cls._read(folder), source=source)
        if folder != beside.resolve() and folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files. Give a new or empty folder.")
        return cls(source, folder)

    def updated(self, seed: int | None, given: dict[str, Any]) -> Self:
        """With the seed and the options that are not None."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & {"model", "boxes"}:
            file = Path(given[name])  # the next start may be from another working folder
            given[name] = str(file.resolve()) if file.exists() else os.fspath(given[name])
        return replace(self, seed=self.seed if seed is None else seed, options=self.options | given)

    def save(self, run_settings: dict[str, Any]) -> None:
        """Refuse options that no refit could use, and keep the others."""
        options, settings = self.options, run_settings | self.options
        Classifier(**{name: value for name, value in options.items() if name not in JOB_OPTIONS})
        if "target_accuracy" in options:
            check_target(options["target_accuracy"])
        if "target_recall" in options:
            has_background = settings.get("background") or settings.get("camera_trap")
            check_recall(options["target_recall"], bool(has_background))
        source = path_from(self.folder, str(self.source.resolve()))
        record = {"source": source, "seed": self.seed, "options": options}
        with atomic_path(self.folder / SETTINGS, rescue=False) as scratch:
            scratch.write_text(json.dumps(record, indent=1), "utf-8")

    @classmethod
    def _read(cls, folder: Path) -> Self:
        with reading(folder / SETTINGS):
            record = json.loads((folder / SETTINGS).read_text("utf-8"))
            source = (folder / record["source"]).resolve()
            return cls(source, folder, record["seed"], dict(record["options"]))
