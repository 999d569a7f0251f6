"""An audit as a table: written with an empty `label` column, and read back filled in."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.estimate.audit import Audit
from surefoot.io.scores.joining import join_rows
from surefoot.io.scores.score_file import ScoreFile, naming
from surefoot.io.tables.arrays import ArrayTable
from surefoot.io.tables.columns import (
    FILES,
    FOLDERS,
    LABELS,
    find_files,
    identifies,
    is_one_of,
)
from surefoot.io.tables.files import open_table, write_table
from surefoot.io.tables.table import Table

NO_CLASS = "other"  # the label of a row that belongs to none of the classes
HEAVIEST = 20  # no stratum is this many times the mean size
DESIGN = ("order", "stratum", "weight")


def write_sheet(audit: Audit, file: ScoreFile, path: Path) -> None:
    """Write the rows to label, with the columns of `file` that say which item each one is."""
    scores, keys = file.scores, {key: cells[audit.rows] for key, cells in _keys(file).items()}
    write_table(
        {
            "row": audit.rows,
            **keys,
            "predicted": [scores.classes[k] for k in scores.predictions[audit.rows]],
            "label": [None] * len(audit.rows),
            "order": np.arange(1, len(audit.rows) + 1),
            "stratum": audit.strata,
            "weight": audit.weights.round(6),
        },
        path,
    )


def read_audit(
    path: Path, file: ScoreFile, chances: np.ndarray
) -> tuple[Audit, np.ndarray, np.ndarray]:
    """The audit, and two values for each of its rows, down to the last with a label.

    They are 1, 0 or NaN for whether it is right, and its true column, or -1 if it has none.
    """
    table, scores = open_table(path, [LABELS]), file.scores
    labels = table.text(column := table.find("label", *LABELS) or "label")
    given = np.array([label.strip() != "" for label in labels], bool)
    if not given.any():
        raise InputError(f"{path} has no labels yet. Fill in its label column from the top.")
    rows = _rows(table, file, column)
    listed = scores[rows]
    predicted = listed.predictions
    guesses = np.array(scores.classes, object)[predicted]
    with naming(path):
        if (
            table.find("predicted")
            and (listed.encode_labels(table.text("predicted")) != predicted).any()
        ):
            raise InputError(f"its predictions are not those of {file.path}.")
        other = np.array([label.strip().lower() == NO_CLASS for label in labels])
        other &= NO_CLASS not in map(str.lower, scores.classes)
        truth = listed.encode_labels(np.where(given & ~other, labels, guesses))
        answers = np.where(given, (truth == predicted) & ~other, np.nan)
    if table.find("weight") or table.find("stratum"):
        audit = _as_drawn(table, rows, chances)
    else:
        with naming(path):
            audit = Audit.of_rows(scores, rows, chances)
    by_row = rows.argsort()
    lines = by_row[np.searchsorted(rows, audit.rows, sorter=by_row)]
    lines = lines[: np.flatnonzero(given[lines])[-1] + 1]
    return audit, answers[lines], np.where(given & ~other, truth, -1)[lines]


def _as_drawn(table: Table, rows: np.ndarray, chances: np.ndarray) -> Audit:
    order, strata, weights = table.numbers(list(map(table.require, DESIGN))).T
    if not ((weights > 0) & (weights < HEAVIEST)).all():
        raise InputError(f"The weights in {table.path} have been changed.")
    if len(lost := np.setdiff1d(np.arange(1, len(rows) + 1), order)):
        raise InputError(
            f"{table.path}: the line with order {lost[0]} is missing, which would bias the "
            "estimate. Put it back, with an empty label if it has none."
        )
    asked = order.argsort()
    return Audit(rows[asked], weights[asked], strata[asked], chances)


def _keys(file: ScoreFile) -> dict[str, np.ndarray]:
    """The columns that say which item each row is."""
    files, keys = find_files(file.table), {}
    for name in file.table.names:
        wanted = name == files or is_one_of(name, (*FILES, *FOLDERS, "name")) or identifies(name)
        if wanted and not is_one_of(name, LABELS) and name != file.label_column:
            with suppress(InputError):  # an NPZ array may be pickled
                keys[name] = np.array(file.column(name), object)
    return keys


def _rows(sheet: Table, file: ScoreFile, column: str) -> np.ndarray:
    """Where each line lies in the scores."""
    right = file.right_answers(sheet.text(column))
    keys = ArrayTable(file.path, _keys(file), len(file.scores))
    join = join_rows(sheet, keys, root=file.root, right_answers=right)
    if join is None:
        raise InputError(
            f"{sheet.path} needs a column 'row', counting from 0, or a path or id that "
            f"{file.path} has too. It has {some(sheet.names)}."
        )
    rows = np.flatnonzero(join.rows >= 0)
    uses = np.bincount(join.rows[rows], minlength=len(sheet))
    if len(odd := np.flatnonzero(uses != 1)):
        cell, many = sheet.text(join.column)[odd[0]], uses[odd[0]] > 1
        raise InputError(
            f"{sheet.path}: {cell!r} repeats in {file.path}. Add a column 'row', counting from 0."
            if many
            else f"{sheet.path}: {cell!r} is none of the {len(file.scores):,} rows of {file.path}."
        )
    return rows[join.rows[rows].argsort()]
