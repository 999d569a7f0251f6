"""`surefoot classify`: the main job."""

import typer

from surefoot.cli import image_options as options
from surefoot.cli import summaries
from surefoot.cli.output import JsonOption, print_json
from surefoot.cli.report_option import ReportOption, write_report


def classify(
    context: typer.Context,
    images: options.Images,
    examples: options.Examples = None,
    classes: options.Classes = None,
    template: options.Template = None,
    output: options.Output = options.PREDICTIONS,
    target_accuracy: options.TargetAccuracy = None,
    target_recall: options.TargetRecall = None,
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
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label a folder of images, from examples, class names or both."""
    options.check_output(output, *examples or (), classes, boxes)
    from surefoot.io.runs.early_results import EarlyResults

    classifier, early = options.new_classifier(context), EarlyResults(output)
    predictions = classifier.classify(
        images,
        examples or None,
        classes=classes,
        target_accuracy=target_accuracy,
        target_recall=target_recall,
        boxes=boxes,
        on_rows=early.add,
    )
    output = predictions.save(output)
    early.remove()
    write_report(report, predictions, fit=classifier.summary_, output=output)
    if as_json:
        print_json(summaries.predictions_record(predictions, output, classifier.summary_))
    else:
        summaries.print_predictions(predictions, output, classifier.summary_)
