"""Scores, labels and the columns beside them, from NPZ, NPY, CSV and Parquet files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surefoot._utils.labels import as_number, row_name, some
from surefoot.errors import InputError
from surefoot.io.scores import columns as layout
from surefoot.io.tables.arrays import Archive, read_npy
from surefoot.io.tables.table import Table
from surefoot.scores import Kind, Scores

FilePath = str | os.PathLike[str]
Source = Table | Archive | None
KINDS: tuple[Kind, ...] = ("logits", "probabilities")


@dataclass(frozen=True)
class ScoreFile:
    """A file's scores. Its labels and other columns are read only when asked for.

    Attributes:
        score_columns: The table columns or the NPZ array that the scores came from.
        label_column: The column or array of labels, if there is one.
        single_column: Whether two classes were stored as one column.
        order_unstated: Whether only the places of a table's columns number its classes.
    """

    path: Path
    scores: Scores
    source: Source
    score_columns: tuple[str, ...]
    label_column: str | None
    single_column: bool
    order_unstated: bool = False

    @property
    def other_columns(self) -> list[str]:
        """The names of everything but the scores, labels included."""
        source = self.source
        names = [] if source is None else source if isinstance(source, Archive) else source.names
        scored = set(self.score_columns)
        return [name for name in names if name not in scored]

    def column(self, name: str) -> list[str]:
        """Another column, or an NPZ array with a value for each row, as text."""
        if self.source is not None and not isinstance(self.source, Archive):
            return self.source.text(name)
        if self.source is None or name not in self.other_columns:
            others = some(self.other_columns) or "only scores"
            raise InputError(f"{self.path} has no column {name!r}. It has {others}.")
        values = self.source[name]
        if values.shape not in ((len(self.scores),), (len(self.scores), 1)):
            raise InputError(f"{name!r} in {self.path} does not have one value for each row.")
        return list(values.ravel().astype(str).tolist())

    def labels(self, file: FilePath | None = None, column: str | None = None) -> np.ndarray:
        """Column indices of the true classes, from `file` if given, or else from this one."""
        if file is not None:
            labels = read_labels(file, column, len(self.scores), self.source)
            if isinstance(self.source, Table) and self.scores.named:
                labels = np.asarray(labels).astype(str)  # beside `prob_1,prob_2`, 1 is a name
        elif self.source is None or self.label_column is None:
            lacking = f"column {column!r}" if column else "labels"
            raise InputError(
                f"{self.path} has no {lacking}. Give a file of labels with --labels, "
                "or name their column with --label-column."
            )
        elif isinstance(self.source, Archive):
            labels = self.source[self.label_column]
        else:
            labels = self.source.text(self.label_column)
        with naming(file or self.path):
            indices = self.scores.encode_labels(labels)
            if self.order_unstated and as_number(str(np.ravel(labels[:1])[0])) is not None:
                layout.check_numbering(self.scores, indices)
        return indices


def read_scores(
    path: FilePath,
    *,
    kind: Kind | None = None,
    score_columns: str | None = None,
    label_column: str | None = None,
) -> ScoreFile:
    """Read and check a file of scores. Large NumPy files are mapped, not loaded.

    Args:
        kind: What the values are. It counts only where the file does not say.
        score_columns: Names or wildcards, separated by commas; in an NPZ, one array's name.
        label_column: The labels' column or array. A file without it has no labels.
    """
    return scores_in(open_source(path), Path(path), kind, score_columns, label_column)


def open_source(path: FilePath, expected: Sequence[str] = ()) -> Source:
    """The table or archive at `path`; None for an NPY file, which has no named parts."""
    path = Path(path)
    if path.suffix.lower() in (".npy", ".npz"):
        return Archive(path) if path.suffix.lower() == ".npz" else None
    from surefoot.io.tables.files import open_table  # DuckDB is slow to import

    return open_table(path, expected)


def scores_in(
    source: Source,
    path: Path,
    kind: Kind | None,
    score_columns: str | None,
    label_column: str | None,
    aside: str | None = None,
) -> ScoreFile:
    """`read_scores`, for a source that is already open. The column `aside` holds no scores."""
    if kind not in (None, *KINDS):
        raise InputError(f"Unknown kind {kind!r}. Choose from: {', '.join(KINDS)}.")
    classes: Any = None
    columns: list[str] = []
    said = labels = None
    if source is None:
        values = read_npy(path)
    elif isinstance(source, Archive):
        columns = [_score_array(source, kind, score_columns)]
        said = next((name for name in KINDS if name == columns[0]), None)
        values, classes = source[columns[0]], source.get("classes")
        wanted = [label_column] if label_column else ["labels", "label"]
        labels = next((name for name in wanted if name in list(source)), None)
    else:
        labels = source.find(label_column) if label_column else layout.find_labels(source, None)
        if not len(source):
            raise InputError(f"{path} has no rows.")
        if score_columns:
            columns = layout.pick_scores(source, score_columns, labels)
        else:
            columns = layout.find_scores(source, [labels, aside and source.find(aside)], kind)
        columns = layout.in_class_order(columns)
        kinds = set(map(layout.kind_named, columns))
        said = kinds.pop() if len(kinds) == 1 else None
        values = source.numbers(columns)
        classes = layout.classes_named(columns) if len(columns) > 1 else None
    if (kind := said or kind) is None:
        raise InputError(
            f"{path} does not say whether it holds logits or probabilities. "
            "Add --kind logits or --kind probabilities."
        )
    with naming(path):
        scores = Scores.of_kind(kind, values, None if classes is None else np.ravel(classes))
    single = values.shape[1:] in ((), (1,))
    unstated = isinstance(source, Table) and scores.named and not score_columns
    unstated = unstated and as_number(scores.classes[0]) is None
    return ScoreFile(path, scores, source, tuple(columns), labels, single, unstated)


def numbers_in(source: Source, path: Path, name: str | None) -> np.ndarray | None:
    """The numeric column or array `name`, if one is asked for."""
    if name is None:
        return None
    if source is not None and not isinstance(source, Archive):
        return source.numbers([source.require(name)])[:, 0]
    if source is None or name not in list(source) or source[name].dtype.kind not in "iuf":
        raise InputError(f"{path} has no array of numbers named {name!r}.")
    return source[name]


def read_labels(path: FilePath, column: str | None, rows: int, beside: Source) -> Any:
    """Labels from a file of their own, for the `rows` rows of scores in `beside`."""
    source = open_source(path, [column or "label"])
    if source is None:
        return read_npy(Path(path))
    if isinstance(source, Archive):
        if (column or "labels") not in list(source):
            raise InputError(f"{path} has no array {column or 'labels'!r}: {some(list(source))}.")
        return source[column or "labels"]
    from surefoot.io.tables.delimited import TextTable

    name = layout.find_labels(source, column)
    if name is None and len(source.names) > 1:
        raise InputError(f"{path}: pick one of {some(source.names)} with --label-column.")
    if name is None:
        # One column under an unusual name: only its length tells whether that is a label too.
        headless = isinstance(source, TextTable) and len(source) != rows
        return (
            TextTable(Path(path), header=False).text("0")
            if headless
            else source.text(*source.names)
        )
    labels = source.text(name)
    if isinstance(beside, Table) and (key := layout.shared_key(source, beside)):
        return [labels[row] for row in _matching_rows(source, beside, key)]
    return labels


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put a file's name before the errors that its contents cause."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _score_array(archive: Archive, kind: Kind | None, asked: str | None) -> str:
    names = list(archive)
    for name in [asked] if asked else [kind, *KINDS, "scores", "arr_0"]:
        if name in names:
            return str(name)
    raise InputError(
        f"{archive.path} has no array named {repr(asked) if asked else 'logits or probabilities'}. "
        f"Pick one of {some(names)} with --score-columns."
    )


def _matching_rows(labels: Table, scores: Table, key: str) -> Sequence[int]:
    """The row of `labels` for each row of `scores`."""
    have, wanted = labels.text(key), scores.text(key)
    if have == wanted:
        return range(len(have))
    rows = {value: row for row, value in enumerate(have)}
    if len(rows) < len(have):
        raise InputError(
            f"{key!r} repeats in {labels.path} and differs from {key!r} in {scores.path}, "
            "so their rows cannot be matched."
        )
    for row, value in enumerate(wanted):
        if value not in rows:
            raise InputError(
                f"{labels.path} has no label for the {key!r} {value!r}, "
                f"{row_name(row)} of {scores.path}."
            )
    return [rows[value] for value in wanted]
