"""`surefoot estimate`: the accuracy of any classifier's scores, without their labels."""

import logging
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import score_options as options
from surefoot.cli.output import JsonOption, print_json
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.cli.slice_options import ByOption, EveryOption, slicing
from surefoot.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from surefoot.io.scores.files import ScoreFile

log = logging.getLogger(__name__)


class Bound(StrEnum):
    value = "value"
    low = "low"
    high = "high"


def estimate(
    scores: Annotated[
        list[Path],
        typer.Argument(metavar="SCORES...", help="NPZ, NPY, CSV or Parquet. Several are ranked."),
    ],
    reference: Annotated[
        Path | None, typer.Option(help="Labelled scores, or a saved calibrator.")
    ] = None,
    labels: options.ReferenceLabelsOption = None,
    method: Annotated[
        str,
        typer.Option(
            help="auto, average-confidence, doc, atc, cot, cott or cbpe; or a ranking score: "
            "nuclear-norm, prior-nuclear-norm, dispersity, negative-entropy or mano."
        ),
    ] = "auto",
    prior: Annotated[
        str | None, typer.Option(help="The true class mix, if known: uniform, or cat=0.9,dog=0.1.")
    ] = None,
    calibrated: Annotated[
        bool, typer.Option("--calibrated", help="The scores have been calibrated already.")
    ] = False,
    shifted: Annotated[
        list[Path] | None,
        typer.Option(help="Labelled scores, 3 or more times: maps a ranking score to an accuracy."),
    ] = None,
    metric: Annotated[
        str,
        typer.Option(help="What to watch: accuracy, recall:CLASS, precision:CLASS or f1:CLASS."),
    ] = "accuracy",
    by: ByOption = None,
    every: EveryOption = None,
    measured: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labels that have arrived, to show beside the estimate."),
    ] = None,
    target_accuracy: Annotated[
        float | None, typer.Option(help="Say how many rows to check for this; 0.95 unless given.")
    ] = None,
    draw_audit: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write the rows most worth labelling here.")
    ] = None,
    audit_size: Annotated[int, typer.Option(min=1, help="How many rows to draw.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Another seed draws other rows.")] = 0,
    audit: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Those rows, with their labels filled in.")
    ] = None,
    fail_below: Annotated[
        float | None,
        typer.Option(help="Exit with 1 if --metric is below this for any file or group."),
    ] = None,
    fail_on: Annotated[
        Bound, typer.Option(help="Test the estimate, or an end of its interval.")
    ] = Bound.value,
    kind: options.KindOption = None,
    score_columns: options.ScoreColumnsOption = None,
    label_column: options.LabelColumnOption = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate the accuracy of scores that have no labels, and of each class, with intervals."""
    from surefoot.cli.estimate_output import json_fields, print_assessment
    from surefoot.estimate import Audit, Auto, Outlook, create
    from surefoot.estimate.assessment import Assessment, Rows
    from surefoot.estimate.chances import check_target
    from surefoot.estimate.metric import Metric
    from surefoot.io.scores.files import naming

    estimator, watched = create(method, prior=prior, calibrated=calibrated), Metric.parse(metric)
    if labels and not reference:
        raise InputError(
            "--labels are those of --reference. For labels of SCORES, give --measured."
        )
    if fail_below is not None and not 0 <= fail_below <= 1:
        raise InputError(f"--fail-below is {fail_below:g}. Give a fraction, such as 0.9.")
    if fail_below is None and fail_on != Bound.value:
        raise InputError("--fail-on needs --fail-below.")
    if target_accuracy is not None:
        check_target(target_accuracy)
    if (fail_below is not None or watched.of) and not (estimator.is_accuracy or shifted):
        raise InputError(f"{method} is no accuracy, so --fail-below and --metric need --shifted.")
    if (audit or draw_audit) and (scores[1:] or by or not isinstance(estimator, Auto)):
        raise InputError("An audit covers one whole file. Leave out --by, --method and the others.")
    if draw_audit:
        _check_new_sheet(draw_audit)

    how = (kind, score_columns, label_column)
    known = options.open_reference(reference, labels, *how) if reference else (None, None)
    if isinstance(known, tuple):
        estimator.fit(*known)
    else:
        estimator.calibrated = True

    def rows_of(file: "ScoreFile") -> Rows:
        rows = Rows(str(file.path), file.scores)
        if not isinstance(known, tuple):
            return replace(rows, scores=known.transform(file.scores))
        if (run := file.run) and isinstance(estimator, Auto) and not (reference or prior):
            return replace(rows, outlook=Outlook.of(run.scores, run.accuracy, run.labelled))
        if estimator.reference_:
            file.scores[:1].aligned_to(estimator.reference_.scores)  # refused under its file's name
        return rows

    if shifted:
        opened = (options.open_scores(path, *how) for path in shifted)
        estimator.fit_line((rows_of(file).scores, file.labels()) for file in opened)
    files, sets = [options.open_scores(path, *how, by) for path in scores], []
    for file in files:
        slices, arrived = (
            slicing(by, every, file.column),
            _arrived(file, measured, label_column, by),
        )
        with naming(file.path):
            sets.append(replace(rows_of(file), slicing=slices, arrived=arrived))
    result = Assessment.of(sets, estimator, watched)
    if (audit or draw_audit) and (outlook := result.outlook):
        from surefoot.io.scores.audit_sheets import read_audit, write_sheet

        judged = replace(file, scores=outlook.scores)
        if audit:
            result = result.audited(*read_audit(audit, judged, outlook.chances))
        if draw_audit:
            drawn = Audit.draw(outlook.scores, audit_size, chances=outlook.chances, seed=seed)
            write_sheet(drawn, judged, draw_audit)
            note = "Wrote %s rows to %s. Label them from the top, then run this again with --audit."
            log.warning(note, f"{len(drawn.rows):,}", draw_audit)
    target = target_accuracy or (file.run.settings.get("target_accuracy") if file.run else None)
    result = result.with_effort(file.scores.confidence, target)
    result = replace(result, read_as=tuple(dict.fromkeys(s for f in files for s in f.reading)))
    if fail_below is not None:
        result = result.gated(fail_below, fail_on.value)
    write_report(report, result)
    if as_json:
        print_json(json_fields(result))
    else:
        print_assessment(result)
    if result.threshold and result.threshold.failed:
        raise typer.Exit(1)


def _arrived(
    file: "ScoreFile", measured: Path | None, label_column: str | None, by: str | None
) -> "np.ndarray | None":
    """The labels of --measured, or under --by the file's own. The estimate never sees them."""
    if measured:
        return file.partial_labels(measured, label_column)
    if not (by and file.label_column):
        return None
    try:
        return file.partial_labels()
    except InputError as error:
        log.warning("No measured figures are shown. %s", error)
        return None


def _check_new_sheet(path: Path) -> None:
    from surefoot.io.tables.files import check_table_path

    if path.exists():
        raise InputError(f"{path} exists, and may hold labels. Give --draw-audit a new name.")
    check_table_path(path)
