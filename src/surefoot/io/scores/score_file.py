"""An open file of scores, and its labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surefoot._utils.labels import as_number, encode_some, row_name
from surefoot.errors import InputError
from surefoot.io.scores import columns as layout
from surefoot.io.scores.joining import RightAnswers
from surefoot.io.scores.label_files import read_labels
from surefoot.io.store.outputs import FilePath
from surefoot.io.tables.arrays import Archive
from surefoot.io.tables.table import Table
from surefoot.scores import Scores

if TYPE_CHECKING:
    from surefoot.io.runs import Run


@dataclass(frozen=True)
class ScoreFile:
    """A file's scores. Its labels and other columns are read only when asked for.

    Attributes:
        table: Everything that has a value for each row.
        score_columns: The table columns or the NPZ array that the scores came from.
        label_column: The column or array of labels, if there is one.
        reading: What was read as what, in sentences. Reading the labels adds one.
        single_column: If two classes were stored as one column, the class that it was for.
        order_unstated: Whether only the places of a table's columns number its classes.
        logged: The file's own predictions, if the scores contradict them; -1 where no class.
        run: The run whose sidecar the scores came from.
    """

    path: Path
    scores: Scores
    table: Table
    score_columns: tuple[str, ...] = ()
    label_column: str | None = None
    reading: list[str] = field(default_factory=list)
    single_column: int | None = None
    order_unstated: bool = False
    logged: np.ndarray | None = None
    archive: Archive | None = None
    run: "Run | None" = None

    @property
    def root(self) -> Path | None:
        """The folder that the rows' paths start from, if that is known."""
        return self.run.root if self.run else None

    @property
    def other_columns(self) -> list[str]:
        """The names of everything but the scores, labels included."""
        scored = set(self.score_columns)
        return [name for name in self.archive or self.table.names if name not in scored]

    def column(self, name: str) -> list[str]:
        """Another column, or an NPZ array with a value for each row, as text."""
        return self.table.text(name)

    def numbers(self, name: str) -> np.ndarray:
        """Such a column as numbers."""
        return self.table.numbers([self.table.require(name)])[:, 0]

    def labels(self, file: FilePath | None = None, column: str | None = None) -> np.ndarray:
        """Column indices of the true classes, from `file` if given, or else from this one."""
        indices = self.partial_labels(file, column)
        if len(lacking := np.flatnonzero(indices < 0)):
            raise InputError(f"There is no label for {row_name(lacking[0])} of {self.path}.")
        return indices

    def partial_labels(self, file: FilePath | None = None, column: str | None = None) -> np.ndarray:
        """`labels`, with -1 for the rows that have none."""
        if file is not None:
            labels, how = read_labels(Path(file), column, self.table, self.right_answers, self.root)
            if self.archive is None and self.table.names and self.scores.named and not self.run:
                labels = labels.astype(str)  # beside `prob_1,prob_2`, 1 is a name
        elif self.label_column is None:
            raise InputError(
                f"{self.path} has no {f'column {column!r}' if column else 'labels'}. Give a file "
                "of labels with --labels, or name their column with --label-column."
            )
        else:
            labels = (
                np.array(self.table.text(self.label_column), object)
                if self.archive is None
                else self.archive[self.label_column]
            )
            how = f"Labels: {self.label_column!r}."
        self.reading.append(how)
        with naming(file or self.path):
            return self._encoded(labels)

    def right_answers(self, labels: list[str]) -> RightAnswers:
        """Counts the right predictions under a join with these labels."""

        def count(rows: np.ndarray) -> int:
            truth = np.append(encode_some(labels, self.scores.classes), -1)[rows]
            return int(np.count_nonzero(truth == self.scores.predictions))

        return count

    def _encoded(self, labels: np.ndarray) -> np.ndarray:
        blank = blank_rows(labels)
        if len(blank) and blank.all():
            raise InputError("No row of the scores has a label.")
        if blank.any():
            labels = np.where(blank, self.scores.classes[0], labels.astype(object))
        indices = self.scores.encode_labels(labels)
        given = ~blank if blank.any() else slice(None)
        if self.order_unstated and as_number(str(np.ravel(labels[given])[0])) is not None:
            layout.check_numbering(self.scores[given], indices[given])
        if blank.any():
            indices[blank] = -1
        return indices


def blank_rows(labels: np.ndarray) -> np.ndarray:
    """Which labels are empty text. Numbers never are."""
    if labels.dtype.kind not in "OU" or labels.ndim != 1:
        return np.zeros(labels.shape[:1], bool)
    return np.array([not label.strip() for label in labels.tolist()], bool)


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put a file's name before the errors that its contents cause."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
