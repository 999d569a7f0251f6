"""An audit as a table: written with an empty `label` column, and read back filled in."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from surefoot._utils.labels import as_number, some
from surefoot.errors import InputError
from surefoot.estimate.audit import Audit
from surefoot.io.scores.columns import IDENTIFIER, LABELS
from surefoot.io.scores.files import ScoreFile, naming
from surefoot.io.tables.files import open_table, write_table
from surefoot.io.tables.table import Table

NO_CLASS = "other"  # the label of a row that belongs to none of the classes
NAMES = ("path", "paths", "file", "filename", "image", "url", "name", "id", "ids")
HEAVIEST = 20  # no stratum is this many times the mean size
DESIGN = ("order", "stratum", "weight")


def write_sheet(audit: Audit, file: ScoreFile, path: Path) -> None:
    """Write the rows to label, with the columns of `file` that say which item each one is."""
    scores, keys = file.scores, {}
    for key in _keys(file):
        with suppress(InputError):  # an NPZ array may describe the file and not its rows
            keys[key] = np.array(file.column(key), object)[audit.rows]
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


def read_sheet(path: Path, file: ScoreFile, chances: np.ndarray) -> tuple[Audit, np.ndarray]:
    """The audit, and 1, 0 or NaN for whether each row is right, down to the last with a label."""
    table, scores = open_table(path, ("label",)), file.scores
    labels = table.text(table.find("label", *LABELS) or "label")
    given = np.array([label.strip() != "" for label in labels], bool)
    if not given.any():
        raise InputError(f"{path} has no labels yet. Fill in its label column from the top.")
    rows = _rows(table, file)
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
    answer_of = dict(zip(rows.tolist(), answers, strict=True))
    answers = np.array([answer_of[row] for row in audit.rows.tolist()])
    return audit, answers[: np.flatnonzero(~np.isnan(answers))[-1] + 1]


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


def _keys(file: ScoreFile) -> list[str]:
    return [
        name
        for name in file.other_columns
        if name.lower() in NAMES or (IDENTIFIER.fullmatch(name) and name.lower().endswith("id"))
        if name != file.label_column and not name.lower().startswith(LABELS)
    ]


def _rows(table: Table, file: ScoreFile) -> np.ndarray:
    """Where each line lies in the scores: by its row number, or else by a name that both have."""
    count = len(file.scores)
    keys = [key for key in _keys(file) if table.find(key)]
    if column := table.find("row") or (not keys and table.find("index")):
        cells = table.text(column)
        found = [int(n) if n is not None and n % 1 == 0 else -1 for n in map(as_number, cells)]
    elif keys:
        cells, names = table.text(keys[0]), file.column(keys[0])
        if len(row_of := dict(zip(names, range(count), strict=True))) < count:
            raise InputError(
                f"{keys[0]!r} repeats in {file.path}. Give {table.path} a column 'row'."
            )
        found = [row_of.get(cell, -1) for cell in cells]
    else:
        raise InputError(
            f"{table.path} needs a column 'row', counting from 0, or a path or id that "
            f"{file.path} has too. It has {some(table.names)}."
        )
    for cell, row in zip(cells, found, strict=True):
        if not 0 <= row < count:
            raise InputError(
                f"{table.path}: {cell!r} is none of the {count:,} rows of {file.path}."
            )
    if len(set(found)) < len(found):
        raise InputError(f"{table.path} lists row {Counter(found).most_common(1)[0][0]} twice.")
    return np.array(found)
