"""A run's sidecar: all that the table of predictions leaves out."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.errors import InputError
from surefoot.io.images.folders import Skipped
from surefoot.io.scores.arrays import Archive
from surefoot.io.store.atomic import atomic_path
from surefoot.scores import Scores

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Run:
    """The images of one run, their full scores, and the model's settings and examples.

    Attributes:
        root: The folder that `paths` are relative to.
        label_next: The rows most worth labelling, the best first.
        estimated_accuracy: Its `value`, `low` and `high`.
    """

    root: Path
    paths: list[str]
    scores: Scores
    settings: dict[str, Any]
    skipped: list[Skipped]
    label_next: list[int]
    estimated_accuracy: dict[str, float]

    @cached_property
    def fingerprint(self) -> str:
        """Equal for runs that gave the same images the same answers, and otherwise not."""
        digest = hashlib.sha256(json.dumps([self.paths, self.scores.classes]).encode())
        rows = np.arange(len(self.scores))
        digest.update(self.scores.logits[rows, self.scores.predictions].astype("<f4").tobytes())
        return digest.hexdigest()


def as_text(path: str) -> str:
    """A file's name as a table holds it, with any bytes that are not Unicode spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def sidecar_path(table: str | os.PathLike[str]) -> Path:
    """Where the sidecar of a table of predictions lies."""
    return Path(f"{os.fspath(table)}.run.npz")


@contextmanager
def writing_sidecar(run: Run, table: str | os.PathLike[str]) -> Iterator[None]:
    """Write the sidecar, which takes its place only if the block writes the table too.

    It is also a score file, so `evaluate`, `calibrate` and `estimate` read it.
    """
    record = {
        "format_version": FORMAT_VERSION,
        "folder": str(Path(table).absolute().parent),
        "root": str(run.root),
        "paths": run.paths,
        "settings": run.settings,
        "skipped": [asdict(item) for item in run.skipped],
        "label_next": run.label_next,
        "estimated_accuracy": run.estimated_accuracy,
    }
    with atomic_path(sidecar_path(table)) as scratch:
        np.savez(
            scratch,
            logits=run.scores.logits,
            classes=np.array(run.scores.classes),
            run=np.frombuffer(json.dumps(record).encode(), np.uint8),
        )
        yield


def read_run(table: str | os.PathLike[str], images: Path | None = None) -> Run:
    """The run that wrote `table`. Files that have moved along with the table are followed.

    Args:
        images: Where the folder of images is now, if it has moved by itself.
    """
    path = sidecar_path(table)
    if not path.is_file():
        if not Path(table).is_file():
            raise InputError(f"{table} is not a file. Give the table that classify wrote.")
        raise InputError(
            f"{path} is missing. classify and predict write it beside their table: "
            "keep the two together, under matching names."
        )
    archive = Archive(path)
    try:
        record = json.loads(archive["run"].tobytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} comes from a newer Surefoot. Upgrade to read it.")
        then, now = record["folder"], path.absolute().parent
        if examples := record["settings"].get("examples"):
            examples["path"] = [_followed(file, then, now) for file in examples["path"]]
        return Run(
            Path(images or _followed(record["root"], then, now)).absolute(),
            record["paths"],
            Scores.from_logits(archive["logits"], archive["classes"].tolist()),
            record["settings"],
            [Skipped(**item) for item in record["skipped"]],
            record["label_next"],
            record["estimated_accuracy"],
        )
    except (KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path} is damaged ({error!r}). Run classify or predict again."
        ) from error


def _followed(file: str, then: str, now: Path) -> str:
    if Path(file).exists() or Path(file).drive != Path(then).drive:
        return file
    moved = now / os.path.relpath(file, then)
    return str(moved) if moved.exists() else file


def check_images(run: Run) -> None:
    """Refuse a run whose images are no longer where it says."""
    if not any((run.root / name).exists() for name in run.paths):
        raise InputError(
            f"The images are not in {run.root}: it has no {run.paths[0]}. "
            "If their folder has moved, name it with --images."
        )
