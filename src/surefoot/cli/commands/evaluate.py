"""`surefoot evaluate`: the accuracy and calibration of labelled scores."""

from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import score_options as options
from surefoot.cli.output import JsonOption, print_json, print_line, print_table
from surefoot.cli.report_option import ReportOption, write_report

if TYPE_CHECKING:
    from surefoot.metrics import Evaluation
    from surefoot.scores import Scores


def evaluate(
    scores: options.ScoresArgument,
    labels: options.LabelsOption = None,
    kind: options.KindOption = None,
    score_columns: options.ScoreColumnsOption = None,
    label_column: options.LabelColumnOption = None,
    proximity_column: options.ProximityColumnOption = None,
    bins: Annotated[int, typer.Option(help="The number of confidence bins.")] = 15,
    target_accuracy: Annotated[
        float | None, typer.Option(help="Find the confidence above which accuracy is this high.")
    ] = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the accuracy and calibration of labelled scores, or of a top-1 table."""
    from surefoot import metrics
    from surefoot.io.scores.files import numbers_in, open_source, scores_in
    from surefoot.io.scores.top1 import is_top1, read_top1

    source = open_source(scores)
    proximity = numbers_in(source, scores, proximity_column)
    measured: metrics.Outcomes | Scores
    if score_columns is None and is_top1(source, options.plain(kind)):
        measured, truth = read_top1(source, labels, label_column), None
    else:
        file = scores_in(
            source, scores, options.plain(kind), score_columns, label_column, proximity_column
        )
        measured, truth = file.scores, file.labels(labels, label_column)
    result = metrics.evaluate(
        measured, truth, bins=bins, target_accuracy=target_accuracy, proximity=proximity
    )
    write_report(report, result, scores=measured, labels=truth)
    if as_json:
        print_json(result)
    else:
        _print(result)


def _print(result: "Evaluation") -> None:
    from surefoot._utils.labels import some

    classes = result.classes
    about = f"{len(classes):,} classes: {some(classes)}" if classes else "top-1 only"
    print_line(f"{result.rows:,} rows, {about}")
    print_line()
    print_table(*result.table())
    print_line()
    print_table(
        ["Confidence", "Rows", "Mean", "Accuracy"],
        (
            [
                f"{b.low:.2f} to {b.high:.2f}",
                f"{b.rows:,}",
                f"{b.confidence:.3f}",
                f"{b.accuracy:.3f}",
            ]
            for b in result.reliability
        ),
    )
    if (found := result.threshold) is not None:
        print_line()
        print_line(
            f"For an accuracy of {found.target:g}, accept a confidence of {found.confidence:.7g} "
            f"or more: {found.coverage:.1%} of the rows, {found.accuracy:.1%} of them right."
            if found.coverage
            else f"These rows support no threshold for an accuracy of {found.target:g}."
        )
