"""The options of the commands that start from images."""

import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from surefoot.classifier import Classifier

PREDICTIONS = Path("predictions.csv")

Images = Annotated[
    Path, typer.Argument(metavar="IMAGES", help="A folder of images, searched recursively.")
]
Examples = Annotated[
    list[Path] | None,
    typer.Option(
        help="A folder per class, or a table with path, label and maybe group. Repeatable."
    ),
]
Classes = Annotated[
    str | None,
    typer.Option(metavar="A,B,C|FILE", help="Classes that are known by name, or a file of them."),
]
Template = Annotated[
    str | None,
    typer.Option(help='The prompt, with {} for a class name.  [default: "a photo of a {}."]'),
]
Method = Annotated[
    str | None,
    typer.Option(help="auto (default), zero-shot, svl-adapter, coop, or another head or tuner."),
]
Model = Annotated[
    str | None,
    typer.Option(metavar="CHECKPOINT", help="A SigLIP or CLIP checkpoint: a hub name or a folder."),
]
Prior = Annotated[
    str | None, typer.Option(help="Class shares, if you know them: cat=0.9,dog=0.1, or uniform.")
]
Ssl = Annotated[
    str | None,
    typer.Option(help="dinov2 (default), none, or simclr, which trains an encoder on your images."),
]
SimclrSteps = Annotated[int | None, typer.Option(min=1, help="The length of SimCLR's training.")]
TunerSteps = Annotated[int | None, typer.Option(min=1, help="The length of prompt tuning.")]
Dac = Annotated[bool, typer.Option(help="Calibrate a prompt tuner's new classes with DAC.")]
Pid = Annotated[
    bool, typer.Option("--pid", help="Train a gradient-fitted head under the PID controller.")
]
Cascade = Annotated[
    bool, typer.Option(help="In a large folder, let a small encoder answer for the easy images.")
]
Fast = Annotated[
    bool, typer.Option("--fast", help="Loosen the cascade: more speed, for a point or two.")
]
Background = Annotated[
    str | None, typer.Option(metavar="CLASS", help='The class that means "nothing here".')
]
CameraTrap = Annotated[
    bool,
    typer.Option("--camera-trap", help="Find cameras and bursts, and look at the animal alone."),
]
Boxes = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="MegaDetector's JSON, to find animals in place of motion."),
]
Precision = Annotated[
    str,
    typer.Option(help="int8, mixed, fp16 or fp32. auto takes the fastest that a fit finds safe."),
]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Encode on this Ray cluster.")]
TargetAccuracy = Annotated[
    float | None,
    typer.Option(help="Mark the images to check by eye, so that the rest reach this, as 0.95."),
]
TargetRecall = Annotated[
    float | None,
    typer.Option(help="Mark background images to check, so as to find this share of the others."),
]
Output = Annotated[
    Path, typer.Option("--output", "-o", help="The table to write: CSV, Parquet or JSON Lines.")
]


def new_classifier(context: typer.Context) -> "Classifier":
    """A classifier with those of a command's options that are named like a setting."""
    from surefoot.classifier import Classifier, Settings

    given = {field.name: context.params.get(field.name) for field in fields(Settings)}
    return Classifier(**{name: value for name, value in given.items() if value is not None})


def check_output(output: Path, *inputs: str | Path | None) -> None:
    """Refuse a table that cannot be written, or that would replace somebody's data."""
    from surefoot.io.tables.files import check_table_path

    check_table_path(output, [file for file in inputs if file and os.path.isfile(file)])  # noqa: PTH113 (Path raises on a long list of names)
