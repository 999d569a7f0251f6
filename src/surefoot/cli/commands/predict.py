"""`surefoot predict`: a saved model on new images."""

from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli import image_options as options
from surefoot.cli import summaries
from surefoot.cli.output import JsonOption, print_json
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.errors import InputError


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from fit or train.")],
    images: options.Images,
    add_classes: Annotated[
        str | None, typer.Option(metavar="D,E|FILE", help="Further classes, known by name.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,C|FILE", help="Predict among these classes alone.")
    ] = None,
    output: options.Output = options.PREDICTIONS,
    target_accuracy: options.TargetAccuracy = None,
    target_recall: options.TargetRecall = None,
    boxes: options.Boxes = None,
    cascade: options.Cascade = True,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label a folder of images with a saved model."""
    if classes is not None and add_classes is not None:
        raise InputError("Give --classes or --add-classes, not both.")
    options.check_output(output, classes, add_classes, boxes)
    from surefoot.classifier import Classifier
    from surefoot.io.runs.early_results import EarlyResults

    classifier = Classifier.load(model, cascade=cascade, precision=precision, ray=ray)
    if classes is not None:
        classifier = classifier.with_classes(classes)
    if add_classes is not None:
        classifier = classifier.with_added_classes(add_classes)
    early = EarlyResults(output)
    predictions = classifier.predict(
        images,
        target_accuracy=target_accuracy,
        target_recall=target_recall,
        boxes=boxes,
        on_rows=early.add,
    )
    output = predictions.save(output)
    early.remove()
    write_report(report, predictions, output=output)
    if as_json:
        print_json(summaries.predictions_record(predictions, output))
    else:
        summaries.print_predictions(predictions, output)
