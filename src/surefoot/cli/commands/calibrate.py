"""`surefoot calibrate`: repair the confidence of any classifier's scores."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import score_options as options
from surefoot.cli.output import JsonOption, print_json, print_line, printable
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from surefoot.calibrate import Conformal
    from surefoot.calibrate.summary import Summary
    from surefoot.io.scores.files import ScoreFile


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
    target = options.open_scores(scores, *how)
    if not saved:
        known = options.open_scores(reference, *how)
        truth = known.labels(labels, label_column)
        target.scores[:1].aligned_to(known.scores)  # a mismatch is refused before the fit
        calibrator.fit(known.scores, truth, **_proximity(known, proximity_column))
        if conformal:
            _fit_sets(conformal, known, truth)
    if isinstance(calibrator, family.PriorShift):
        calibrator.adapt(target.scores, prior=prior)

    extras, not_written = _proximity(target, proximity_column), []
    members = conformal.predict(target.scores) if conformal else None

    def probabilities(rows: slice) -> "np.ndarray":
        given = {name: values[rows] for name, values in extras.items()}
        return calibrator.transform(target.scores[rows], **given).probabilities

    if output is not None:
        not_written = write_probabilities(target, probabilities, output, members)
    if save is not None:
        calibrator.save(save)
    result = Summary.of(
        calibrator,
        rows=len(target.scores),
        output=output,
        saved=save,
        not_written=not_written,
        mean_set_size=None if members is None else members.sum() / len(members),
        rows_needed=conformal and conformal.rows_needed,
    )
    write_report(
        report,
        calibrator,
        scores=target.scores,
        reference=None if saved else (known.scores, truth),
        extras=extras,
        reference_extras=None if saved else _proximity(known, proximity_column),
    )
    if as_json:
        print_json(result)
    else:
        _print(result)


def _check_paths(
    output: Path | None, save: Path | None, inputs: list[Path | None], *, with_sets: bool
) -> None:
    from surefoot.io.scores.output import check_output
    from surefoot.io.store.atomic import check_writable

    if output is None and save is None:
        raise InputError("Give -o for the calibrated scores, --save for the calibrator, or both.")
    if with_sets and (output is None or output.suffix.lower() == ".npy"):
        raise InputError("--coverage needs -o to be an NPZ file or a table, to hold the sets.")
    taken = [path.resolve() for path in inputs if path is not None]
    for path, check in ((output, check_output), (save, check_writable)):
        if path is not None:
            check(path)
            if path.resolve() in taken:
                raise InputError(
                    f"Cannot write {path}: this command also uses it. Pick a new name."
                )
            taken.append(path.resolve())


def _proximity(file: "ScoreFile", column: str | None) -> dict[str, Any]:
    from surefoot.io.scores.files import numbers_in

    return {} if column is None else {"proximity": numbers_in(file.source, file.path, column)}


def _fit_sets(conformal: "Conformal", known: "ScoreFile", truth: "np.ndarray") -> None:
    # On the scores as given: after a calibrator fitted to these rows, coverage would be too low.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        conformal.fit(known.scores, truth)
    for warning in caught:
        print(printable(str(warning.message)), file=sys.stderr)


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
