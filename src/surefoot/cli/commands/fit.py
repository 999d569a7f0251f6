"""`surefoot fit`: a model to keep."""

from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli import image_options as options
from surefoot.cli import summaries
from surefoot.cli.output import JsonOption, print_json, print_line


def fit(
    context: typer.Context,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The model folder to write.")
    ],
    examples: options.Examples = None,
    classes: options.Classes = None,
    unlabelled: Annotated[
        Path | None, typer.Option(help="A folder of images like those to come. It adds accuracy.")
    ] = None,
    template: options.Template = None,
    background: options.Background = None,
    camera_trap: options.CameraTrap = False,
    boxes: options.Boxes = None,
    prior: options.Prior = None,
    method: options.Method = None,
    model: options.Model = None,
    ssl: options.Ssl = None,
    simclr_steps: options.SimclrSteps = None,
    tuner_steps: options.TunerSteps = None,
    dac: options.Dac = True,
    pid: options.Pid = False,
    cascade: options.Cascade = True,
    fast: options.Fast = False,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    as_json: JsonOption = False,
) -> None:
    """Build a model from examples, class names or both, and save it."""
    from surefoot.io.store.parts import check_model_folder

    check_model_folder(output)
    classifier = options.new_classifier(context)
    classifier.fit(examples or None, classes=classes, unlabelled=unlabelled, boxes=boxes).save(
        output
    )
    assert classifier.summary_
    if as_json:
        record = summaries.fit_record(classifier.summary_)
        print_json({"output": output, "classes": classifier.classes_, "fit": record})
    else:
        summaries.print_fit(classifier.summary_)
        summaries.print_skipped("file", classifier.summary_.skipped_unlabelled)
        print_line(f"Saved the model. Use it with: surefoot predict {output} IMAGES")
