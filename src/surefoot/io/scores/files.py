"""Reading scores from NumPy files, tables and runs."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surefoot._utils.labels import as_number, encode_some, row_name, some
from surefoot.errors import InputError
from surefoot.io.paths import as_text
from surefoot.io.scores import columns as layout
from surefoot.io.scores import shapes
from surefoot.io.scores.score_file import ScoreFile, naming
from surefoot.io.store.outputs import FilePath, sidecar_path
from surefoot.io.tables import columns
from surefoot.io.tables.arrays import Archive, ArrayTable, read_npy
from surefoot.io.tables.table import Table
from surefoot.scores import Kind, Scores

KINDS: tuple[Kind, ...] = ("logits", "probabilities")
ROUNDED_TIE = 0.0101  # two probabilities this close may have changed places when rounded

log = logging.getLogger(__name__)


def read_scores(
    path: FilePath,
    *,
    kind: Kind | None = None,
    score_columns: str | None = None,
    label_column: str | None = None,
    aside: Sequence[str | None] = (),
) -> ScoreFile:
    """Read and check a file of scores. Large NumPy files are mapped, not loaded.

    Args:
        kind: What the values are. It counts only where the file does not say.
        score_columns: Names or wildcards, separated by commas; in an NPZ, one array's name.
        label_column: The labels' column or array. A file without it has no labels.
        aside: Columns that hold no scores.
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
    raise InputError(
        f"{path} is a top-1 log: {found.confidence!r} is the confidence of each row's "
        "prediction. `evaluate` reads that, but this needs a score for every class."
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
