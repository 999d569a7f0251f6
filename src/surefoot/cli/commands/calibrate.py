"""`surefoot calibrate`: repair the confidence of any classifier's scores."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import score_options as options
from surefoot.cli.output import JsonOption, print_json, print_line, printable
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from surefoot.calibrate.summary import Summary


def calibrate(
    scores: options.ScoresArgument,
    reference: Annotated[Path, typer.Option(help="Labelled scores, or a saved calibrator.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write probabilities here: NPZ, NPY, CSV or Parquet."),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            help="auto (the default), temperature, spline, bias-corrected, vector, platt, "
            "histogram, isotonic, multiclass-isotonic, density-ratio or prior-shift."
        ),
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Save the calibrator here.")] = None,
    labels: options.ReferenceLabelsOption = None,
    kind: options.KindOption = None,
    score_columns: options.ScoreColumnsOption = None,
    label_column: options.LabelColumnOption = None,
    proximity_column: options.ProximityColumnOption = None,
    prior: Annotated[
        str | None, typer.Option(help="For prior-shift: the class mix of SCORES, if known.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="Add conformal sets that hold the label at this rate.")
    ] = None,
    sets: Annotated[str, typer.Option(help="The conformal method: lac or aps.")] = "lac",
    by_class: Annotated[
        bool, typer.Option("--by-class", help="Hold the coverage within each class.")
    ] = False,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a calibrator from a labelled reference, and apply it to SCORES."""
    from surefoot import calibrate as family
    from surefoot.calibrate.summary import Summary
    from surefoot.io.scores.output import write_probabilities

    _check_paths(output, save, [scores, reference, labels], with_sets=coverage is not None)
    if coverage is None and (by_class or sets != "lac"):
        raise InputError("--sets and --by-class need --coverage.")
    conformal = None
    if coverage is not None:
        conformal = family.Conformal(coverage=coverage, method=sets, by_class=by_class)
    saved = family.is_saved(reference)
    calibrator = family.load(reference) if saved else family.create(method or "auto")
    if saved and (conformal or method not in (None, calibrator.name)):
        raise InputError(f"{reference} is a saved calibrator: --method and --coverage need labels.")
    for option, value, needs in (
        ("--prior", prior, family.PriorShift),
        ("--proximity-column", proximity_column, family.DensityRatio),
    ):
        if value is not None and not isinstance(calibrator, needs):
            raise InputError(f"{option} needs --method {needs.name}.")

    how = (kind, score_columns, label_column, proximity_column)
    target, known, details = options.open_scores(scores, *how), None, {}
    extras = {"proximity": target.numbers(proximity_column)} if proximity_column else {}
    if not saved:
        file = options.open_scores(reference, *how)
        truth = file.partial_labels(labels, label_column)
        rows = truth >= 0 if truth.min() < 0 else slice(None)
        known = (file.scores[rows], truth[rows])
        details = {name: file.numbers(str(proximity_column))[rows] for name in extras}
        target.reading.extend(f"Reference: {line}" for line in file.reading)
        target.scores[:1].aligned_to(file.scores)  # a mismatch is refused before the fit
        calibrator.fit(known[0], known[1], **details)
    if isinstance(calibrator, family.PriorShift):
        calibrator.adapt(target.scores, prior=prior)
    result = Summary.of(
        calibrator, rows=len(target.scores), output=output, saved=save, read_as=target.reading
    )
    members = None
    if conformal and known:
        # On the scores as given: a calibrator fitted to these rows would lower the coverage.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            members = conformal.fit(*known).predict(target.scores)
        result = result.with_sets(conformal, members, [str(one.message) for one in caught])

    def probabilities(rows: slice) -> "np.ndarray":
        given = {name: values[rows] for name, values in extras.items()}
        return calibrator.transform(target.scores[rows], **given).probabilities

    if output is not None:
        result = replace(
            result, not_written=write_probabilities(target, probabilities, output, members)
        )
    if save is not None:
        calibrator.save(save)
    write_report(
        report,
        calibrator,
        scores=target.scores,
        reference=known,
        extras=extras,
        reference_extras=details,
        summary=result,
    )
    for warning in result.warnings:
        print(printable(warning), file=sys.stderr)
    if as_json:
        print_json(result)
    else:
        _print(result)


def _check_paths(
    output: Path | None, save: Path | None, inputs: list[Path | None], *, with_sets: bool
) -> None:
    from surefoot.io.scores.output import check_output
    from surefoot.io.store import outputs

    if output is None and save is None:
        raise InputError("Give -o for the calibrated scores, --save for the calibrator, or both.")
    if with_sets and (output is None or output.suffix.lower() == ".npy"):
        raise InputError("--coverage needs -o to be an NPZ file or a table, to hold the sets.")
    if output and save and output.resolve() == save.resolve():
        raise InputError(f"-o and --save both name {save}. Give one of them a new name.")
    if output:
        check_output(output, inputs)
    if save:
        outputs.check_output(save, inputs)


def _print(result: "Summary") -> None:
    from surefoot._utils.labels import some

    temperature = f", T = {result.temperature:.4g}" if result.temperature else ""
    print_line(f"Method: {result.method}{temperature}")
    if losses := result.cross_validated_nll:
        print_line("Cross-validated NLL: " + ", ".join(f"{k} {v:.4f}" for k, v in losses.items()))
    if result.mean_set_size is not None:
        print_line(f"Mean set size: {result.mean_set_size:.2f}")
    if result.output:
        print_line(f"Wrote probabilities for {result.rows:,} rows to {result.output}")
    if result.not_written:
        print_line(f"That format has no room for {some(result.not_written)}.")
    if result.saved:
        print_line(f"Saved the calibrator to {result.saved}")
    for line in result.read_as:
        print_line(line)
