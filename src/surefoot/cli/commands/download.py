"""`surefoot download`: fetch the encoders, so that nothing later needs the network."""

from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli.output import JsonOption, print_json, print_line


def download(
    saved: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[MODEL]...", help="Saved models whose encoders are needed too."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="CHECKPOINT", help="A further checkpoint on the hub. Repeatable."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch the encoders now, so that every later command works with no network."""
    from surefoot.encode import checkpoint
    from surefoot.encode import download as downloading
    from surefoot.io.store import parts

    wanted: list[checkpoint.Checkpoint] = []
    for folder in saved or []:
        with parts.reading(folder):
            wanted += downloading.hub_checkpoints(parts.load_folder(folder))
    names = [*(model or []), checkpoint.DEFAULT_CHECKPOINT, checkpoint.DINOV2_CHECKPOINT]
    wanted += map(checkpoint.Checkpoint.resolve, names)
    downloads = [downloading.download(each) for each in dict.fromkeys(wanted)]
    if as_json:
        print_json({"checkpoints": downloads})
        return
    for each in downloads:
        print_line(f"{each.name}: {each.megabytes:,} MB in {each.folder}")
    print_line("Ready. No run with these encoders needs the network.")
