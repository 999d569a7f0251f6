"""The entry point: registers the commands, and turns errors into one line and an exit code."""

import atexit
import gc
import io
import sys
from importlib import import_module

import typer

from surefoot import progress
from surefoot.cli.output import printable
from surefoot.errors import InputError

COMMANDS = (
    *("demo", "classify", "fit", "predict", "review", "export"),
    *("evaluate", "calibrate", "estimate", "train", "benchmark", "download"),
)

app = typer.Typer(
    help="Classify images from a few labels, with honest confidence and an accuracy estimate.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for name in COMMANDS:
    app.command()(getattr(import_module(f"surefoot.cli.commands.{name}"), name))


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Exit codes: 0 done, 1 a requested threshold failed, 2 bad input."""
    from surefoot.cli.progress_bars import draw

    # Collecting among PyTorch's million objects costs a second on the way in and on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a name's letters
    try:
        with progress.listening(draw):
            app(arguments, prog_name="surefoot")
    except (InputError, OSError) as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        sys.exit(2)
