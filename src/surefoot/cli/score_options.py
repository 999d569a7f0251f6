"""The options of every command that starts from a file of scores."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

if TYPE_CHECKING:
    import numpy as np

    from surefoot.calibrate import Calibrator
    from surefoot.io.scores.score_file import ScoreFile
    from surefoot.scores import Kind, Scores


class ScoreKind(StrEnum):
    logits = "logits"
    probabilities = "probabilities"


ScoresArgument = Annotated[
    Path, typer.Argument(metavar="SCORES", help="An NPZ, NPY, CSV or Parquet file of scores.")
]
KindOption = Annotated[
    ScoreKind | None, typer.Option("--kind", help="What the scores are, if the file does not say.")
]
LabelsOption = Annotated[
    Path | None,
    typer.Option("--labels", help="A file of true classes, for all rows or, by name, for some."),
]
ReferenceLabelsOption = Annotated[
    Path | None,
    typer.Option(
        "--labels",
        "--reference-labels",
        help="A file with the true class of each row of the reference.",
    ),
]
ScoreColumnsOption = Annotated[
    str | None,
    typer.Option("--score-columns", help="The columns of scores: a,b,c or a pattern, 'logit_*'."),
]
LabelColumnOption = Annotated[
    str | None, typer.Option("--label-column", help="The column of true classes.")
]
ProximityColumnOption = Annotated[
    str | None,
    typer.Option(
        "--proximity-column", help="The column that says how near each row is to known data."
    ),
]


def plain(kind: ScoreKind | None) -> "Kind | None":
    """The option as the library takes it."""
    return cast("Kind | None", kind and kind.value)


def open_scores(
    path: Path,
    kind: ScoreKind | None,
    score_columns: str | None,
    label_column: str | None,
    aside: str | None = None,
) -> "ScoreFile":
    """Read SCORES as the options say. Its labels stay unread, and `aside` is not a score."""
    from surefoot.io.scores.files import read_scores

    return read_scores(
        path,
        kind=plain(kind),
        score_columns=score_columns,
        label_column=label_column,
        aside=[aside],
    )


def open_reference(
    path: Path,
    labels: Path | None,
    kind: ScoreKind | None,
    score_columns: str | None,
    label_column: str | None,
) -> "tuple[Scores, np.ndarray] | Calibrator":
    """Read `--reference`: those of its scores that have labels, or a saved calibrator."""
    from surefoot import calibrate

    if calibrate.is_saved(path):
        return calibrate.load(path)
    file = open_scores(path, kind, score_columns, label_column)
    truth = file.partial_labels(labels, label_column)
    return (
        (file.scores, truth) if truth.min() >= 0 else (file.scores[truth >= 0], truth[truth >= 0])
    )
