"""`surefoot export`: predictions for other tools, with capture times, or as folders."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import MovedImagesOption, PredictionsArgument
from surefoot.cli.summaries import print_skipped
from surefoot.errors import InputError
from surefoot.report.words import count

if TYPE_CHECKING:
    from surefoot.io.export.table import Export
    from surefoot.traps.export import FormatExport

log = logging.getLogger(__name__)


def export(
    predictions: PredictionsArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write here: CSV, Parquet, JSON Lines, or the format."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="records (for camtrapR), camtrap-dp (a folder) or megadetector (for Timelapse).",
        ),
    ] = None,
    independence: Annotated[
        float | None,
        typer.Option(metavar="MINUTES", help="A species counts again after this gap. Default: 30."),
    ] = None,
    deployments: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="For camtrap-dp: camera, latitude, longitude, timezone."),
    ] = None,
    capture_time: Annotated[
        bool, typer.Option("--capture-time", help="Add when each photo was taken, from EXIF.")
    ] = False,
    folders: Annotated[
        Path | None, typer.Option(help="Make this folder, with a folder of links for each class.")
    ] = None,
    copy: Annotated[
        bool, typer.Option("--copy", help="Fill the folders with copies, not links.")
    ] = False,
    images: MovedImagesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write detections for camera-trap tools, convert predictions, or sort images by class."""
    faults = {
        "--format needs -o.": format and not output,
        "--format cannot go with --folders or --capture-time.": format
        and (folders or capture_time),
        "--independence and --deployments need --format.": not format
        and (independence is not None or deployments),
        "--capture-time needs -o, for the table that gets the column.": capture_time and not output,
        "--copy needs --folders.": copy and not folders,
        "Give -o for a table, --folders for a folder per class, or both.": not (output or folders),
    }
    if fault := next(filter(faults.get, faults), None):
        raise InputError(fault)
    _warn_of_answers(predictions)
    result: Export | FormatExport
    if format and output:
        from surefoot.traps.export import INDEPENDENCE, export_as

        minutes = INDEPENDENCE if independence is None else independence
        result = export_as(
            predictions,
            format,
            output,
            independence=minutes,
            deployments=deployments,
            images=images,
        )
        lines = _format_lines(result)
    else:
        from surefoot.io.export.table import export_predictions

        result = export_predictions(
            predictions, output, folders, capture_time=capture_time, copy=copy, images=images
        )
        lines = _table_lines(result, copy)
    if as_json:
        print_json(result)
        return
    for line in lines:
        print_line(line)
    print_skipped("image", result.skipped)


def _warn_of_answers(predictions: Path) -> None:
    """A review leaves the table that it was started on as it was."""
    folder = predictions.with_name(f"{predictions.stem}-review")
    answers = folder / "labels.csv"
    with suppress(OSError):
        if answers.stat().st_mtime > predictions.stat().st_mtime:
            log.warning(
                "%s lacks the answers in %s. For those, refit and export %s.",
                *(predictions, answers, folder / "predictions.csv"),
            )


def _table_lines(result: "Export", copy: bool) -> list[str]:
    lines = []
    if result.output:
        timed = "" if result.timed is None else f", {result.timed:,} of them with a capture time,"
        lines.append(f"Wrote {result.rows:,} rows{timed} to {result.output}")
    if result.folders:
        done = result.rows - len(result.skipped)
        lines.append(f"{'Copied' if copy else 'Linked'} {done:,} images into {result.folders}")
    return lines


def _format_lines(result: "FormatExport") -> list[str]:
    files, found = count(result.rows, "file"), count(result.detections, "independent detection")
    content = files if result.format == "megadetector" else f"{found} among {files}"
    lines = [f"Wrote {content} to {result.output}"]
    if result.untimed and result.format != "megadetector":
        lines.append(
            f"No capture time in {count(result.untimed, 'file')}, so each of those bursts counts "
            "as a detection. You can fill in the table's capture_time and export again."
        )
    if result.unchecked:
        lines.append(f"Still marked to check: {count(result.unchecked, 'file')}.")
    if result.format == "camtrap-dp":
        lines.append(
            "Before you publish it, fill in the contributors, the project's title and its "
            "samplingDesign in datapackage.json."
        )
    return lines
