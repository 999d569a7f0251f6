"""The label of each row of scores, from a file of its own."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.scores.joining import RightAnswers, join_rows
from surefoot.io.tables import columns
from surefoot.io.tables.arrays import Archive, ArrayTable, read_npy
from surefoot.io.tables.table import Table


def read_labels(
    path: Path,
    column: str | None,
    scores: Table,
    right_answers: Callable[[list[str]], RightAnswers],
    root: Path | None = None,
) -> tuple[np.ndarray, str]:
    """A label for each row of `scores`, "" where it has none; and how they were read, in words.

    Args:
        right_answers: From the labels, what tells a right join from a wrong one.
    """
    in_order = f"Labels: {path.name}, in the order of its rows."
    if path.suffix.lower() == ".npy":
        return read_npy(path), in_order
    table, name = _open(path, column, len(scores))
    if not len(table):
        raise InputError(f"{path} has no rows.")
    cells = table.text(name)
    several = len(table.names) > 1
    right = right_answers(cells)
    join = (
        join_rows(table, scores, right_answers=right, root=root, cells=cells) if several else None
    )
    if join is None:
        return (
            table.array(name) if isinstance(table, ArrayTable) else np.array(cells, object)
        ), in_order
    labels = np.array([*cells, ""], object)[join.rows]
    unused = np.count_nonzero(join.label_codes < 0)
    rest = f" {unused:,} of its {len(table):,} rows fit no scores." if unused else ""
    return labels, f"Labels: {name!r} in {path.name}, matched by {join.how}.{rest}"


def _open(path: Path, column: str | None, rows: int) -> tuple[Table, str]:
    table: Table
    if path.suffix.lower() == ".npz":
        archive = Archive(path)
        wanted = [column] if column else columns.LABELS
        if (name := next((name for name in wanted if name in archive), None)) is None:
            raise InputError(f"{path} has no array {column or 'labels'!r}: {some(list(archive))}.")
        return ArrayTable(path, archive, (*archive.shape(name), 0)[0]), name
    from surefoot.io.tables.files import open_labels, open_table  # DuckDB is slow to import

    table, name = open_labels(path, column)
    if name:
        return table, name
    if len(table.names) > 1:
        raise InputError(f"{path}: pick one of {some(table.names)} with --label-column.")
    # One column under an unusual name: only its length tells whether that is a label too.
    if len(table) != rows:
        table = open_table(path, header=False)
    return table, table.names[0]
