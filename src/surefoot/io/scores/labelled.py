"""What `evaluate` grades: the rows of a file that have labels, as scores or as top-1 outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surefoot._utils.labels import agree, as_number, match_labels, row_name, some
from surefoot.errors import InputError
from surefoot.io.scores import files, shapes
from surefoot.io.scores.joining import RightAnswers
from surefoot.io.scores.label_files import read_labels
from surefoot.io.scores.score_file import ScoreFile, blank_rows, naming
from surefoot.io.store.outputs import FilePath, sidecar_path
from surefoot.io.tables import columns
from surefoot.io.tables.table import Table
from surefoot.metrics.outcomes import Outcomes
from surefoot.scores import Kind, Scores


@dataclass(frozen=True, eq=False)
class Labelled:
    """The rows of a file whose true class is known.

    Attributes:
        labels: Their classes as column indices; None beside `Outcomes`.
        rows: Their places among the rows of `table`.
        reading: What was read as what, in sentences.
    """

    measured: Scores | Outcomes
    labels: np.ndarray | None
    rows: np.ndarray
    table: Table
    reading: list[str]

    @property
    def total(self) -> int:
        """The number of rows, with a label or not."""
        return len(self.table)

    def column(self, name: str) -> list[str]:
        """Another column of these rows, as text."""
        return list(np.array(self.table.text(name), object)[self.rows])

    def numbers(self, name: str) -> np.ndarray:
        """Such a column as numbers."""
        return self.table.numbers([self.table.require(name)])[self.rows, 0]


def read_labelled(
    path: FilePath,
    labels: FilePath | None = None,
    *,
    kind: Kind | None = None,
    score_columns: str | None = None,
    label_column: str | None = None,
    aside: Sequence[str | None] = (),
    top1: bool = True,
) -> Labelled:
    """Read scores as `read_scores` does, with their labels from `labels` or from the same file.

    Args:
        top1: Give `Outcomes` for a top-1 log, and for predictions that the scores contradict.
    """
    path = Path(path)
    if files.is_numpy(path) or not top1:
        file = files.read_scores(
            path, kind=kind, score_columns=score_columns, label_column=label_column, aside=aside
        )
    else:
        table, reading = files.open_scores_table(path, kind, score_columns)
        score_columns = None if reading else score_columns  # a long table's has become many
        truth = table.find(*columns.TRUE_LABELS)
        if not labels:
            truth = columns.find_labels(table, label_column)
        if found := shapes.find_top1(table, kind, score_columns, truth, labelled=bool(labels)):
            return _outcomes(found, labels, label_column, truth, reading)
        file = files.read_score_columns(table, reading, kind, score_columns, label_column, aside)
    indices = file.partial_labels(labels, label_column)
    rows = np.flatnonzero(indices >= 0)
    if top1 and file.logged is not None:
        return _as_logged(file, file.logged, indices, rows)
    scores = file.scores if len(rows) == len(indices) else file.scores[rows]
    return Labelled(scores, indices[rows], rows, file.table, file.reading)


def _as_logged(
    file: ScoreFile, logged: np.ndarray, labels: np.ndarray, rows: np.ndarray
) -> Labelled:
    if logged[rows].min() < 0:
        raise InputError(
            f"{file.path}: the prediction in {row_name(rows[logged[rows].argmin()])} is none of "
            f"the classes {some(file.scores.classes)}. To judge the class with the largest score "
            "instead, name the scores with --score-columns."
        )
    confidence = np.exp(file.scores[rows].log_probability_of(logged[rows]))
    outcomes = Outcomes.from_arrays(confidence, logged[rows] == labels[rows])
    names = np.array(file.scores.classes)
    outcomes = outcomes.with_classes(names[logged[rows]].tolist(), names[labels[rows]].tolist())
    note = "Those predictions are judged. To judge the scores instead, give --score-columns."
    return Labelled(outcomes, None, rows, file.table, [*file.reading, note])


def _outcomes(
    log: shapes.Top1Log,
    labels: FilePath | None,
    label_column: str | None,
    truth: str | None,
    reading: list[str],
) -> Labelled:
    table, correct = log.table, log.table.find(*shapes.CORRECT)
    predicted = np.array(table.text(log.predicted) if log.predicted else [], object)
    if log.predicted and labels:
        given, how = read_labels(
            Path(labels), label_column, table, lambda cells: _right(predicted, cells), _root(table)
        )
    elif column := truth if log.predicted and truth else correct:
        given, how = np.array(table.text(column), object), f"Labels: {column!r}."
    else:
        raise InputError(
            f"{table.path} needs a prediction and a true label (or --labels) beside each "
            f"confidence, or a column `correct`. It has {some(table.names)}."
        )
    given = np.ravel(given).astype(str)
    confidence = table.numbers([log.confidence])
    with naming(table.path):
        if len(given) != len(table):
            raise InputError(f"There are {len(table)} predictions but {len(given)} labels.")
        if not len(rows := np.flatnonzero(~blank_rows(given))):
            raise InputError("No row has a label.")
        if not (log.predicted and (labels or truth)):
            outcomes = Outcomes.from_arrays(confidence[rows], list(map(as_number, given[rows])))
        elif len(empty := rows[predicted[rows] == ""]):
            raise InputError(f"The prediction in {row_name(empty[0])} is empty.")
        else:
            guesses = match_labels(predicted[rows].tolist())
            actual = match_labels(given[rows].tolist(), sorted(set(guesses)))
            outcomes = Outcomes.from_arrays(confidence[rows], agree(guesses, actual))
            outcomes = outcomes.with_classes(guesses, actual)
            if unseen := sorted(set(actual) - set(guesses)):
                how += f" These are never predicted: {some(unseen)}."
    return Labelled(outcomes, None, rows, table, [*reading, str(log), how])


def _right(predicted: np.ndarray, labels: list[str]) -> RightAnswers:
    def count(rows: np.ndarray) -> int:
        actual = [labels[row] for row in rows[rows >= 0]]
        return int(agree(predicted[rows >= 0].tolist(), actual).sum())

    return count


def _root(table: Table) -> Path | None:
    """The folder of a run's images, if this is its table."""
    if not sidecar_path(table.path).is_file():
        return None
    from surefoot.io.runs import read_run

    return read_run(table.path).root
