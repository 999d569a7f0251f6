"""`surefoot estimate`: the accuracy of any classifier's scores, without their labels."""

import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import score_options as options
from surefoot.cli.output import JsonOption, print_json, printable
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.errors import InputError

if TYPE_CHECKING:
    from surefoot.io.scores.files import ScoreFile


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
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also estimate each day, site or camera.")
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
        float | None, typer.Option(help="Exit with 1 if any file or group is below this fraction.")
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
    """Estimate the accuracy of scores that have no labels, with a 90% interval."""
    from surefoot.cli.estimate_output import json_fields, print_assessment
    from surefoot.estimate import Auto, create
    from surefoot.estimate.assessment import Assessment, Finding, Gate
    from surefoot.io.scores.files import naming

    estimator = create(method, prior=prior, calibrated=calibrated)
    if labels and not reference:
        raise InputError("--labels are those of --reference. For labelled SCORES, use evaluate.")
    if fail_below is not None and not 0 <= fail_below <= 1:
        raise InputError(f"--fail-below is {fail_below:g}. Give a fraction, such as 0.9.")
    if fail_below is None and fail_on != Bound.value:
        raise InputError("--fail-on needs --fail-below.")
    if fail_below is not None and not (estimator.is_accuracy or shifted):
        raise InputError(f"{method} is no accuracy, so --fail-below needs --shifted sets too.")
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

    def opened(path: Path, aside: str | None = None) -> "ScoreFile":
        file = options.open_scores(path, *how, aside)
        with naming(path):
            return (
                file
                if isinstance(known, tuple)
                else replace(file, scores=known.transform(file.scores))
            )

    if shifted:
        estimator.fit_line((file.scores, file.labels()) for file in map(opened, shifted))
    findings = []
    for path in scores:
        file = opened(path, by)
        groups = file.column(by) if by else None
        with naming(path):
            findings.append(Finding.of(str(path), file.scores, estimator, groups))
    result = Assessment(estimator.name, tuple(sorted(findings, key=lambda f: -f.merit)), by)
    if (audit or draw_audit) and isinstance(estimator, Auto):
        from surefoot.estimate import Audit
        from surefoot.io.scores.audit_sheets import read_sheet, write_sheet

        chances = estimator.chances(file.scores)
        if audit:
            result = result.audited(*read_sheet(audit, file, chances))
        if draw_audit:
            drawn = Audit.draw(file.scores, audit_size, chances=chances, seed=seed)
            write_sheet(drawn, file, draw_audit)
            note = f"Wrote {len(drawn.rows):,} rows to {draw_audit}. Label them from the top,"
            print(printable(note), "then run this again with --audit.", file=sys.stderr)
    if fail_below is not None:
        result = replace(result, threshold=Gate.check(fail_below, fail_on.value, result.findings))
    write_report(report, result, scores=file.scores)
    if as_json:
        print_json(json_fields(result))
    else:
        print_assessment(result)
    if result.threshold and result.threshold.failed:
        raise typer.Exit(1)


def _check_new_sheet(path: Path) -> None:
    from surefoot.io.tables.files import check_table_path

    check_table_path(path)
    if path.exists():
        raise InputError(f"{path} exists, and may hold labels. Give --draw-audit a new name.")
