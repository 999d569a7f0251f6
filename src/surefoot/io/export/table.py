"""Taking a table of predictions elsewhere, with any changes that its owner has made to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surefoot.errors import InputError
from surefoot.io.export.folders import check_folder, sort_into_folders
from surefoot.io.images.folders import Skipped
from surefoot.io.store.runs import as_text, check_images, read_run
from surefoot.io.tables.files import check_table_path, open_table, write_table
from surefoot.io.tables.table import Table

_TRUTH = {"true": True, "false": False}
# A CSV holds only text, and other formats should get these columns as what they are.
PARSERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(
        ("confidence", "runner_up_confidence", "novelty"),
        lambda cell: float(cell.replace(",", ".")),
    ),
    **dict.fromkeys(("unknown", "check", "reviewed"), lambda cell: _TRUTH[cell.strip().lower()]),
    "label_next": int,
}


@dataclass(frozen=True)
class Export:
    """What an export wrote.

    Attributes:
        timed: How many rows have a capture time, if those were asked for.
        skipped: The images that could not be put in a folder.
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
    paths, labels = table.text("path"), table.text("label")
    if not paths:
        raise InputError(f"{predictions} has no rows below its header.")
    if output is not None:
        check_table_path(output)
        if output.exists() and output.samefile(predictions):
            raise InputError(f"Cannot write {output}: it is the input. Pick a new name.")
    columns: dict[str, Any] = {name: _typed(table, name) for name in table.names}
    timed, skipped = None, []
    if capture_time or folders:
        run = read_run(predictions, images)
        check_images(run)
        real = {as_text(path): path for path in run.paths}
        paths = [real.get(path, path) for path in paths]
    if folders is not None:
        check_folder(folders, run.root)
    if capture_time:
        from surefoot.io.images.capture_times import capture_times

        times = capture_times(run.root, paths)
        timed = len(times) - times.count(None)
        columns[table.find("capture_time") or "capture_time"] = times
    if folders is not None:
        skipped = sort_into_folders(run.root, paths, labels, folders, copy=copy)
    if output is not None:
        write_table(columns, output)
    return Export(len(paths), output, folders, timed, skipped)


def _typed(table: Table, name: str) -> Any:
    if parse := PARSERS.get(name.lower()):
        with suppress(ValueError, KeyError):  # a column with other entries stays as it is
            return [parse(cell) if cell else None for cell in table.text(name)]
    return table.column(name)
