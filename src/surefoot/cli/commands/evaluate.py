"""`surefoot evaluate`: the accuracy and calibration of labelled scores."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import score_options as options
from surefoot.cli.output import JsonOption, print_json, print_line, print_table
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.cli.slice_options import ByOption, EveryOption, slicing

if TYPE_CHECKING:
    from surefoot.metrics import Evaluation

MAX_ROWS = 60
MAX_MATRIX_CLASSES = 12


def evaluate(
    scores: options.ScoresArgument,
    labels: options.LabelsOption = None,
    kind: options.KindOption = None,
    score_columns: options.ScoreColumnsOption = None,
    label_column: options.LabelColumnOption = None,
    proximity_column: options.ProximityColumnOption = None,
    by: ByOption = None,
    every: EveryOption = None,
    bins: Annotated[int, typer.Option(help="The number of confidence bins.")] = 15,
    target_accuracy: Annotated[
        float | None, typer.Option(help="Find the confidence above which accuracy is this high.")
    ] = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure the accuracy and calibration of labelled scores, or of a top-1 table."""
    from surefoot import metrics
    from surefoot.io.scores.labelled import read_labelled

    found = read_labelled(
        scores,
        labels,
        kind=options.plain(kind),
        score_columns=score_columns,
        label_column=label_column,
        aside=[proximity_column, by],
    )
    result = metrics.evaluate(
        found.measured,
        found.labels,
        bins=bins,
        target_accuracy=target_accuracy,
        proximity=found.numbers(proximity_column) if proximity_column else None,
        slicing=slicing(by, every, found.column),
    )
    result = replace(result, total_rows=found.total, read_as=tuple(found.reading))
    write_report(report, result)
    if as_json:
        print_json(result)
    else:
        _print(result)


def _print(result: "Evaluation") -> None:
    from surefoot._utils.labels import some
    from surefoot.report import sentences, tables

    classes = result.classes
    about = f"{len(classes):,} classes: {some(classes)}" if classes else "top-1 only"
    print_line(f"{result.rows:,} rows, {about}")
    for line in (*sentences.measured_accuracy(result), *sentences.partly_labelled(result)):
        print_line(line)
    if result.threshold:
        print_line(sentences.accepted(result.threshold, result.rows))
    small = classes and len(classes) <= MAX_MATRIX_CLASSES
    for header, rows in (
        tables.groups(result),
        tables.measured_classes(result),
        tables.confusion_matrix(result) if small else tables.mistakes(result),
        result.table(),
        tables.reliability(result),
    ):
        if rows:
            print_line()
            print_table(header, rows[:MAX_ROWS])
        if rows[MAX_ROWS:]:
            print_line(f"and {len(rows) - MAX_ROWS:,} more, which --json lists")
    print_line()
    for line in result.read_as:
        print_line(line)
