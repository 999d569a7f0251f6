"""`surefoot classify`: the main job."""

import typer

from surefoot.cli import image_options as options
from surefoot.cli import summaries
from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import ReportOption, write_report


def classify(
    context: typer.Context,
    images: options.Images,
    examples: options.Examples = None,
    classes: options.Classes = None,
    template: options.Template = None,
    output: options.Output = options.PREDICTIONS,
    target_accuracy: options.TargetAccuracy = None,
    prior: options.Prior = None,
    method: options.Method = None,
    model: options.Model = None,
    ssl: options.Ssl = None,
    simclr_steps: options.SimclrSteps = None,
    tuner_steps: options.TunerSteps = None,
    dac: options.Dac = True,
    pid: options.Pid = False,
    fast: options.Fast = False,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label a folder of images, from examples, class names or both."""
    options.check_output(output, examples)
    from surefoot.io.store.early_results import EarlyResults

    classifier, early = options.new_classifier(context), EarlyResults(output)
    predictions = classifier.classify(
        images, examples, classes=classes, target_accuracy=target_accuracy, on_rows=early.add
    )
    predictions.save(output)
    early.remove()
    write_report(report, predictions, fit=classifier.summary_)
    assert classifier.summary_
    if as_json:
        print_json(summaries.predictions_record(predictions, output) | {"fit": classifier.summary_})
    else:
        summaries.print_fit(classifier.summary_)
        print_line()
        summaries.print_predictions(predictions, output)
