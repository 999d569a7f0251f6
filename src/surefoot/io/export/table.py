"""Taking a table of predictions elsewhere, with any changes that its owner has made to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surefoot._utils.labels import match_labels
from surefoot.errors import InputError
from surefoot.io.export.folders import check_folder, sort_into_folders
from surefoot.io.paths import Skipped, match_paths
from surefoot.io.runs import check_images, read_run
from surefoot.io.store.outputs import sidecar_path
from surefoot.io.tables.files import check_table_path, open_table, write_table
from surefoot.io.tables.table import Table

_TRUTH = {"true": True, "false": False}
# A CSV holds only text, and other formats should get these columns as what they are.
PARSERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(
        ("confidence", "runner_up_confidence", "not_background", "novelty"),
        lambda cell: float(cell.replace(",", ".")),
    ),
    **dict.fromkeys(("unknown", "check", "reviewed"), lambda cell: _TRUTH[cell.strip().lower()]),
    **dict.fromkeys(("label_next", "burst"), int),
}


@dataclass(frozen=True)
class Export:
    """What an export wrote.

    Attributes:
        timed: How many rows have a capture time, if those were asked for.
        skipped: The images that are gone, or whose paths hold others now.
    """

    rows: int
    output: Path | None
    folders: Path | None
    timed: int | None
    skipped: list[Skipped]


def export_predictions(
    predictions: Path,
    output: Path | None,
    folders: Path | None,
    *,
    capture_time: bool = False,
    copy: bool = False,
    images: Path | None = None,
) -> Export:
    """Write the table to `output`, and sort its images into `folders`."""
    table = open_table(predictions, expected=("path", "label"))
    paths = table.text("path")
    if not paths:
        raise InputError(f"{predictions} has no rows below its header.")
    if output is not None:
        check_table_path(output, [predictions])
    needs_images = capture_time or folders is not None
    has_run = needs_images or sidecar_path(predictions).exists()
    run = read_run(predictions, images) if has_run else None
    labels = match_labels(table.text("label"), run.scores.classes if run else ())
    columns: dict[str, Any] = {name: _typed(table, name) for name in table.names}
    if labels != table.text("label"):
        columns[table.require("label")] = labels
    timed, skipped = None, []
    if run and needs_images:
        if folders is not None:
            check_folder(folders, run.root)
        skipped = check_images(run)
        found = zip(paths, match_paths(paths, run.paths, run.root), strict=True)
        paths = [run.paths[row] if row >= 0 else path for path, row in found]
        replaced = {item.path for item in skipped}
        if capture_time:
            from surefoot.io.images.capture_times import capture_times

            stated = zip(paths, capture_times(run.root, paths), strict=True)
            times = [None if path in replaced else time for path, time in stated]
            timed = len(times) - times.count(None)
            columns[table.find("capture_time") or "capture_time"] = times
        if folders is not None:
            rows = [row for row, path in enumerate(paths) if path not in replaced]
            kept = [paths[row] for row in rows], [labels[row] for row in rows]
            skipped += sort_into_folders(run.root, *kept, folders, copy=copy)
    if output is not None:
        write_table(columns, output)
    return Export(len(paths), output, folders, timed, skipped)


def _typed(table: Table, name: str) -> Any:
    if parse := PARSERS.get(name.lower()):
        with suppress(ValueError, KeyError):  # a column with other entries stays as it is
            return [parse(cell) if cell else None for cell in table.text(name)]
    return table.column(name)
