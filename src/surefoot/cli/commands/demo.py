"""`surefoot demo`: the main job on handwritten digits."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli import image_options as options
from surefoot.cli import summaries
from surefoot.cli.output import JsonOption, print_json, print_line


def demo(
    context: typer.Context,
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep the images and predictions in this new folder."),
    ] = None,
    model: options.Model = None,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    as_json: JsonOption = False,
) -> None:
    """Classify handwritten digits from four examples each, and check the estimate."""
    context.params["template"] = "a handwritten digit {}."
    classifier = options.new_classifier(context)
    from surefoot.io.images.digits import write_digits

    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        truth = write_digits(folder)
        predictions = classifier.classify(folder / "images", folder / "examples")
    output = keep and keep / options.PREDICTIONS
    if output:
        predictions.save(output)
    answers = zip(predictions.paths, predictions.labels, strict=True)
    accuracy = sum(truth[path] == label for path, label in answers) / len(predictions)
    if as_json:
        print_json(summaries.predictions_record(predictions, output) | {"true_accuracy": accuracy})
    else:
        summaries.print_predictions(predictions, output, classifier.summary_)
        print_line()
        print_line(f"Estimated without labels: {predictions.estimated_accuracy}")
        print_line(f"True accuracy:            {accuracy:.1%}")
