"""`surefoot export`: predictions in another format, with capture times, or as folders."""

from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import MovedImagesOption, PredictionsArgument
from surefoot.errors import InputError


def export(
    predictions: PredictionsArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the table here: CSV, Parquet or JSON Lines."),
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
    """Convert predictions, add capture times, or sort the images into a folder per class."""
    from surefoot.io.export.table import export_predictions

    if capture_time and output is None:
        raise InputError("--capture-time needs -o, for the table that gets the column.")
    if copy and folders is None:
        raise InputError("--copy needs --folders.")
    if output is None and folders is None:
        raise InputError("Give -o for a table, --folders for a folder per class, or both.")
    result = export_predictions(
        predictions, output, folders, capture_time=capture_time, copy=copy, images=images
    )
    if as_json:
        print_json(result)
        return
    if output:
        timed = f", {result.timed:,} of them with a capture time," if capture_time else ""
        print_line(f"Wrote {result.rows:,} rows{timed} to {output}")
    if folders:
        done = result.rows - len(result.skipped)
        print_line(f"{'Copied' if copy else 'Linked'} {done:,} images into {folders}")
    if result.skipped:
        print_line(f"{len(result.skipped):,} no longer exist, such as {result.skipped[0].path}")
