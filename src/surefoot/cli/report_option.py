"""The options that the commands behind a report, a review and an export share."""

from pathlib import Path
from typing import Annotated

import typer

from surefoot.errors import InputError


def _checked(path: Path | None) -> Path | None:
    from surefoot.io.store.outputs import check_output

    if path is not None:
        # Also keeps a slip of the hand from replacing scores, labels or an image with a page.
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write the report to {path}: end its name in .html.")
        check_output(path)
    return path


ReportOption = Annotated[
    Path | None,
    typer.Option("--report", callback=_checked, help="Write a report here, as one HTML file."),
]
PredictionsArgument = Annotated[
    Path, typer.Argument(metavar="PREDICTIONS", help="The table that classify or predict wrote.")
]
MovedImagesOption = Annotated[
    Path | None, typer.Option("--images", help="The folder of images, if it has moved since.")
]


def write_report(path: Path | None, result: object, **details: object) -> None:
    """Write the page for `result`, if one was asked for."""
    if path is not None:
        from surefoot import report

        report.page(result, **details).save(path)
        typer.echo(f"Wrote the report to {path}", err=True)
