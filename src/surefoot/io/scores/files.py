"""Scores, labels and the columns beside them, from NumPy files, tables and runs."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot._utils.labels import as_number, encode_some, row_name, some
from surefoot.errors import InputError
from surefoot.io.paths import as_text
from surefoot.io.scores import columns as layout
from surefoot.io.scores import shapes
from surefoot.io.scores.joining import RightAnswers
from surefoot.io.scores.label_files import read_labels
from surefoot.io.store.outputs import FilePath, sidecar_path
from surefoot.io.tables import columns
from surefoot.io.tables.arrays import Archive, ArrayTable, read_npy
from surefoot.io.tables.table import Table
from surefoot.scores import Kind, Scores

if TYPE_CHECKING:
    from surefoot.io.runs import Run

KINDS: tuple[Kind, ...] = ("logits", "probabilities")
ROUNDED_TIE = 0.0101  # two probabilities this close may have changed places when rounded

log = logging.getLogger(__name__)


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
        top1: Whether the file held only each row's prediction and its confidence.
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
    top1: bool = False
    archive: Archive | None = None
    run: "Run | None" = None

    @property
    def source(self) -> Table:
        return self.table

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


def read_scores(
    path: FilePath,
    *,
    kind: Kind | None = None,
    score_columns: str | None = None,
    label_column: str | None = None,
    aside: Sequence[str | None] = (),
    top1: bool = False,
) -> ScoreFile:
    """Read and check a file of scores. Large NumPy files are mapped, not loaded.

    Args:
        kind: What the values are. It counts only where the file does not say.
        score_columns: Names or wildcards, separated by commas; in an NPZ, one array's name.
        label_column: The labels' column or array. A file without it has no labels.
        aside: Columns that hold no scores.
        top1: Take a top-1 log too, and share the rest of each row among the other classes.
    """
    if kind not in (None, *KINDS):
        raise InputError(f"Unknown kind {kind!r}. Choose from: {', '.join(KINDS)}.")
    path = Path(path)
    if is_numpy(path):
        return _from_numpy(path, kind, score_columns, label_column)
    if sidecar_path(path).is_file() and not score_columns:
        return _from_run(path)
    table, reading = open_scores_table(path, kind, score_columns)
    truth = table.find(label_column) if label_column else table.find(*columns.TRUE_LABELS)
    if columns.find_predictions(table):
        truth = truth or columns.find_labels(table)
    score_columns = None if reading else score_columns  # a long table's has become many
    if (found := shapes.find_top1(table, kind, score_columns, truth)) is None:
        return read_score_columns(table, reading, kind, score_columns, label_column, aside)
    if not top1:
        raise InputError(
            f"{path} is a top-1 log: {found.confidence!r} is the confidence of each row's "
            "prediction. `evaluate` reads that, but this needs a score for every class."
        )
    with naming(path):
        scores = found.as_scores()
    return ScoreFile(
        path, scores, table, (found.confidence,), truth, [*reading, str(found)], top1=True
    )


def is_numpy(path: Path) -> bool:
    """Whether `path` is an NPY or NPZ file rather than a table."""
    return path.suffix.lower() in (".npy", ".npz")


def open_scores_table(
    path: Path, kind: Kind | None, score_columns: str | None
) -> tuple[Table, list[str]]:
    """A table with one row for each item, and what had to be done to get it."""
    from surefoot.io.tables.files import open_table  # DuckDB is slow to import

    if not len(table := open_table(path)):
        raise InputError(f"{path} has no rows.")
    wide = shapes.widened(table, kind, score_columns)
    return (wide[0], [wide[1]]) if wide else (table, [])


def read_score_columns(
    table: Table,
    reading: list[str],
    kind: Kind | None,
    score_columns: str | None,
    label_column: str | None,
    aside: Sequence[str | None],
) -> ScoreFile:
    """`read_scores`, for a table that is open and has a score for every class."""
    labels = table.find(label_column) if label_column else columns.find_labels(table)
    if score_columns:
        names = layout.pick_scores(table, score_columns, labels)
    else:
        names = layout.find_scores(table, [labels, *(a and table.find(a) for a in aside)], kind)
    names = layout.in_class_order(names)
    kinds = set(map(layout.kind_named, names))
    kind = _stated(table.path, kinds.pop() if len(kinds) == 1 else None, kind)
    values, single = table.numbers(names), None
    classes = layout.classes_named(names) if len(names) > 1 else None
    if values.shape[1] == 1:
        classes, single = shapes.two_classes(table, names[0], labels), 1
        if classes and list(map(as_number, classes)) == [1, 0]:
            classes, single, values = None, 0, -values if kind == "logits" else 1 - values
    with naming(table.path):
        scores = Scores.of_kind(kind, values, classes)
    of = "" if single is None else f" of the class {scores.classes[single]!r}"
    reading = [*reading, f"Scores: {some(names)}, as {kind}{of}."]
    logged = None if score_columns else _contradicted(table, scores, labels, reading)
    unstated = scores.named and not score_columns and as_number(scores.classes[0]) is None
    unstated = unstated and single is None
    return ScoreFile(
        table.path, scores, table, tuple(names), labels, reading, single, unstated, logged
    )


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


def _from_numpy(path: Path, kind: Kind | None, asked: str | None, labels: str | None) -> ScoreFile:
    archive, said, classes = None, None, None
    names: tuple[str, ...] = ()
    if path.suffix.lower() == ".npy":
        values, labels = read_npy(path), None
    else:
        archive = Archive(path)
        if _is_sidecar(archive):
            return _from_run(path)
        name = _score_array(archive, kind, asked)
        names, said = (name,), next((one for one in KINDS if one == name), None)
        values, classes = archive[name], archive.get("classes")
        labels = next(filter(archive.__contains__, [labels] if labels else columns.LABELS), None)
    kind = _stated(path, said, kind)
    with naming(path):
        scores = Scores.of_kind(kind, values, None if classes is None else np.ravel(classes))
    table = ArrayTable(path, archive or {}, len(scores))
    single = 1 if values.shape[1:] in ((), (1,)) else None
    reading = [f"Scores: {some(names) or path.name}, as {kind}."]
    return ScoreFile(path, scores, table, names, labels, reading, single, archive=archive)


def _is_sidecar(archive: Archive) -> bool:
    return "logits" in archive and "run" in archive and archive["run"].tobytes().startswith(b'{"')


def _from_run(path: Path) -> ScoreFile:
    from surefoot.io.runs import read_run

    run = read_run(path)
    paths = np.array([as_text(name) for name in run.paths], object)
    table = ArrayTable(path, {"path": paths, **run.columns}, len(paths))
    edits = f", not the edits to {path.name}" if run.edited else ""
    return ScoreFile(path, run.scores, table, reading=[f"Scores: the run's own{edits}."], run=run)


def _stated(path: Path, by_file: Kind | None, by_user: Kind | None) -> Kind:
    if (kind := by_file or by_user) is None:
        raise InputError(
            f"{path} does not say whether it holds logits or probabilities. "
            "Add --kind logits or --kind probabilities."
        )
    return kind


def _score_array(archive: Archive, kind: Kind | None, asked: str | None) -> str:
    for name in [asked] if asked else [kind, *KINDS, "scores", "arr_0"]:
        if name in archive:
            return str(name)
    raise InputError(
        f"{archive.path} has no array named {repr(asked) if asked else 'logits or probabilities'}. "
        f"Pick one of {some(list(archive))} with --score-columns."
    )


def _contradicted(
    table: Table, scores: Scores, truth: str | None, reading: list[str]
) -> np.ndarray | None:
    """The table's own predictions, if they are not the classes with the largest scores."""
    if (column := columns.find_predictions(table, truth)) is None:
        return None
    logged = encode_some(table.text(column), scores.classes)
    if logged.max() < 0 or (logged == scores.predictions).all():
        return None
    gaps = scores.confidence - np.exp(scores.log_probability_of(logged.clip(0)))
    if not len(odd := np.flatnonzero((logged < 0) | (gaps > ROUNDED_TIE))):
        return None
    reading.append(
        f"{column!r} is not the class with the largest score in {len(odd):,} of {len(scores):,} "
        f"rows, such as {row_name(odd[0])}."
    )
    log.warning("%s: %s", table.path, reading[-1])
    return logged


def numbers_in(source: Any, path: Path, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    if is_numpy(path):
        return Archive(path)[name]
    return open_scores_table(path, None, None)[0].numbers([name])[:, 0]


def open_source(path: Path) -> Path:
    return path


def scores_in(source: Any, path: Path, kind: Any, names: Any, label: Any, aside: Any) -> ScoreFile:
    return read_scores(path, kind=kind, score_columns=names, label_column=label, aside=[aside])
