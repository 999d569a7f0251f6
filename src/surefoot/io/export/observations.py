"""A run's rows as they stand in its table, with whatever its owner has changed there."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np

from surefoot._utils.labels import as_number, label_key, match_labels, some
from surefoot.errors import InputError
from surefoot.estimate.missed import not_background
from surefoot.io.images.capture_times import capture_times
from surefoot.io.paths import Skipped, as_text, match_paths
from surefoot.io.runs import Run, check_images, read_run
from surefoot.io.tables.files import open_table
from surefoot.io.tables.table import Table

# What counts as the background of a run that names none.
EMPTY_NAMES = ("empty", "blank")


@dataclass(frozen=True, eq=False)
class Observations:
    """N labelled files. Every array has a row for each.

    Attributes:
        by_person: Whether the user gave or confirmed the label. Its confidence is then 1.
        empty: Whether the label is the background.
        present: The chance that the file is not background.
        check: Whether it is marked for checking, and has not been.
        boxes: (N, 4) x, y, width and height as fractions, or NaN.
        seconds: The time of that box in a clip.
        skipped: The run's files that could not be read.
        left_out: The table's rows that cannot be used.
    """

    root: Path
    paths: list[str]
    labels: np.ndarray
    confidence: np.ndarray
    by_person: np.ndarray
    empty: np.ndarray
    present: np.ndarray
    check: np.ndarray
    cameras: np.ndarray
    bursts: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    seconds: np.ndarray
    skipped: list[Skipped]
    left_out: list[Skipped]

    @classmethod
    def read(
        cls,
        predictions: Path,
        images: Path | None,
        name_cameras: Callable[[Path, Sequence[str]], list[str]],
    ) -> Self:
        """Read a table and its sidecar. `name_cameras` serves a run without --camera-trap."""
        table, run = open_table(predictions, ("path", "label")), read_run(predictions, images)
        names = table.text("path")
        found = np.array(match_paths(names, run.paths, run.root), int)
        if strays := [name for name, row in zip(names, found, strict=True) if name and row < 0]:
            raise InputError(f"{predictions} has paths that its run does not: {some(strays)}.")
        labels = np.array(match_labels(table.text("label"), run.scores.classes), object)
        reasons = {item.path: item.reason for item in check_images(run)}
        reasons |= {run.paths[r]: "it has no label" for r in found[(labels == "") & (found >= 0)]}
        (kept,) = np.nonzero([row >= 0 and run.paths[row] not in reasons for row in found])
        rows, labels = found[kept], labels[kept]
        if not len(rows):
            raise InputError(f"{predictions} has no labelled rows below its header.")
        paths = [run.paths[row] for row in rows]

        def cells(name: str) -> list[str]:
            column = table.text(name) if table.find(name) else [""] * len(names)
            return [column[index].strip() for index in kept]

        def stored(name: str, blank: object) -> np.ndarray:
            return run.columns[name][rows] if name in run.columns else np.array([blank] * len(rows))

        guesses = np.array(run.scores.classes, object)[run.scores.predictions[rows]]
        by_person = (labels != guesses) | run.labelled[rows]
        by_person |= [bool(as_number(cell)) or cell.lower() == "yes" for cell in cells("reviewed")]
        empty, present = _background(run, rows, labels)
        cameras = stored("camera", "") if "camera" in run.columns else name_cameras(run.root, paths)
        return cls(
            root=run.root,
            paths=[as_text(path) for path in paths],
            labels=labels,
            confidence=np.where(by_person, 1, run.scores.confidence[rows].astype(float)),
            by_person=by_person,
            empty=empty,
            present=np.where(by_person, ~empty, present),
            check=stored("check", False) & ~by_person,
            cameras=np.array(_cameras(cells("camera"), cameras), object),
            bursts=run.columns["burst"][rows] if "burst" in run.columns else rows + 1,
            times=_times(table, run, rows, cells("capture_time")),
            boxes=stored("box", [np.nan] * 4),
            seconds=stored("video_time", np.nan),
            skipped=run.skipped,
            left_out=[Skipped(path, reason) for path, reason in reasons.items()],
        )


def _background(run: Run, rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which labels are the background, and the model's chance of anything else."""
    classes, name = run.scores.classes, run.settings.get("background")
    name = name or next((one for one in (*classes, *labels) if label_key(one) in EMPTY_NAMES), None)
    present = not_background(run.scores, classes.index(name))[rows] if name in classes else 1.0
    return labels == name, np.broadcast_to(present, len(rows)).astype(float)


def _cameras(cells: list[str], stored: Sequence[str] | np.ndarray) -> list[str]:
    """A spreadsheet turns the camera 007 into 7, which is no edit."""
    return [
        cell if cell and (as_number(cell) is None or as_number(cell) != as_number(name)) else name
        for cell, name in zip(cells, map(str, stored), strict=True)
    ]


def _times(table: Table, run: Run, rows: np.ndarray, cells: list[str]) -> np.ndarray:
    if "capture_time" in run.columns:
        stored = run.columns["capture_time"][rows].astype("M8[s]").tolist()
    else:
        stored = capture_times(run.root, [run.paths[row] for row in rows])
    return np.array([_time(table, *pair) for pair in zip(cells, stored, strict=True)], "M8[s]")


def _time(table: Table, cell: str, stored: datetime | None) -> datetime | None:
    """The cell's time, unless it is the stored one as a spreadsheet rewrites it."""
    typed = None
    with suppress(ValueError):
        typed = datetime.fromisoformat(cell).replace(tzinfo=None)
    if not cell or (typed and stored and typed == stored.replace(second=0)):
        return stored
    if typed:
        return typed
    numbers = [int(number) % 100 for number in re.findall(r"\d+", cell)]
    if stored and len(numbers) >= 5:
        day = sorted(numbers[:3]) == sorted([stored.year % 100, stored.month, stored.day])
        if day and (numbers[3] % 12, numbers[4]) == (stored.hour % 12, stored.minute):
            return stored
    raise InputError(
        f"{table.path} has the capture_time {cell!r}. Write it as 2024-05-31 23:59:01, or delete "
        "the column to use the cameras' own times."
    )
