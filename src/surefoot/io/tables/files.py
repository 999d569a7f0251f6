"""Whole columns to and from CSV, Parquet and JSON Lines, with users' text kept exact."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.errors import InputError
from surefoot.io.store.atomic import atomic_path, check_writable
from surefoot.io.store.outputs import FilePath, check_output, output_path
from surefoot.io.tables.columns import LABELS, find_labels, holds_files
from surefoot.io.tables.delimited import FORMULA, TextTable
from surefoot.io.tables.sql import connect, explaining, identifier, literal
from surefoot.io.tables.table import Expected, Table
from surefoot.io.tables.typed import READERS, Column, TypedTable

FORMATS = {
    ".csv": "FORMAT csv, HEADER false",
    ".tsv": "FORMAT csv, HEADER false, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
}
NUMBER = r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"


def open_table(path: FilePath, expected: Expected = (), *, header: bool = True) -> Table:
    """Open a table by its suffix. The options are those of `TextTable`."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is {'not a file' if path.exists() else 'missing'}.")
    if path.suffix.lower() in READERS:
        return TypedTable(path)
    return TextTable(path, expected, header=header)


def open_labels(path: FilePath, column: str | None = None) -> tuple[Table, str | None]:
    """A table of labels, and their column. Two columns, files and labels, need no header."""
    table = open_table(path, [column or LABELS])
    if column is None and len(table.names) == 2 and holds_files(table.names[:1]):
        return open_table(path, header=False), "1"
    return table, find_labels(table, column) or table.find(*LABELS)


def read_text_columns(path: FilePath, names: Sequence[str] = ()) -> dict[str, list[str]]:
    """The columns `names`, or else all, as exact text."""
    table = open_table(path, names)
    return {name: table.text(name) for name in names or table.names}


def check_table_format(path: FilePath) -> None:
    """Refuse a place or a suffix that no table can be written to."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(FORMATS)}.")
    check_writable(Path(path))


def check_table_path(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """`check_output` for a table, before the work is done."""
    check_table_format(path)
    check_output(path, inputs)


def write_table(columns: Mapping[str, Any], path: FilePath) -> None:
    """Write arrays, lists or `Column`s of one table as an output, in the format of the suffix.

    None and NaN are missing values. In a CSV, text that a spreadsheet would run gets a leading
    quote, which reading takes off.
    """
    check_table_format(path)
    with output_path(path) as scratch:
        _write(columns, path, scratch)


def rewrite_table(columns: Mapping[str, Any], path: FilePath) -> None:
    """`write_table` over whatever is there, for a caller that has taken in any edits.

    The file does not count as an output, so no later command replaces it.

    Raises:
        FileInUse: It is open elsewhere, and nothing was written.
    """
    check_table_format(path)
    with atomic_path(path, rescue=False) as scratch:
        _write(columns, path, scratch)


def _write(columns: Mapping[str, Any], path: FilePath, scratch: Path) -> None:
    options = FORMATS[Path(path).suffix.lower()]
    kept = [column for column in columns.values() if isinstance(column, Column)]
    connection = kept[0].table.connection if kept else connect()
    arrays, cells = dict[str, np.ndarray](), []
    for column in columns.values():
        if isinstance(column, Column):
            cells.append(identifier(column.name))
            continue
        name = f"surefoot_{len(arrays)}"
        values, cast = _registrable(column)
        arrays[name] = np.asarray(values)
        if np.ma.is_masked(values):  # DuckDB before 2.0 would write what lies under the mask
            arrays[f"{name}_missing"] = np.ma.getmaskarray(values)
            name = f"if({name}_missing, NULL, {name})"
        cells.append(name + cast)
    if len(set(map(len, arrays.values()))) > 1:
        raise InputError(f"Cannot write {path}: its columns differ in length.")
    with explaining(f"Cannot write {path}"):
        connection.register("fresh", arrays)
        source = "data POSITIONAL JOIN fresh" if kept else "fresh"
        if "csv" in options:
            types = connection.sql(f"SELECT {', '.join(cells)} FROM {source}").types
            cells = [
                _escaped(c) if t == "VARCHAR" else c for c, t in zip(cells, types, strict=True)
            ]
            options += _csv_header(list(columns), "\t" if "\t" in options else ",")
        elif len({name.lower() for name in columns}) < len(columns):
            raise InputError(f"Cannot write {path}: two column names differ only in case. Use CSV.")
        else:
            cells = [f"{c} AS {identifier(name)}" for c, name in zip(cells, columns, strict=True)]
        query = f"SELECT {', '.join(cells)} FROM {source}"
        connection.execute(f"COPY ({query}) TO {literal(str(scratch))} ({options})")


def _registrable(column: Any) -> tuple[np.ndarray, str]:
    """An array that DuckDB reads without pandas, and the cast that restores its type."""
    if hasattr(column, "dtype") and column.dtype.kind in "biuf":
        values = np.asanyarray(column)  # masked cells are written as missing
        if values.dtype.kind == "f":
            values = np.ma.masked_array(values, np.isnan(values))
        return values.astype(np.float32 if values.dtype == np.float16 else values.dtype, "C"), ""
    cells = np.array(column, dtype=object)
    cells[cells != cells] = None  # NaN
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return cells, "::VARCHAR"
    missing = np.equal(cells, np.array(None))
    if all(issubclass(one, int | float | np.number | np.bool_) for one in types):
        cells[missing] = False
        return np.ma.masked_array(cells.tolist(), missing), ""
    cells[~missing] = list(map(str, cells[~missing]))
    return cells, "::VARCHAR"


def _escaped(sql: str) -> str:
    risky = f"regexp_matches({sql}, {literal('^' + FORMULA)})"
    return f"if({risky} AND NOT regexp_full_match({sql}, {literal(NUMBER)}), '''' || {sql}, {sql})"


def _csv_header(names: list[str], separator: str) -> str:
    """The header as a prefix: as aliases, names that differ only in case would be renamed."""
    cells = []
    for name in names:
        cell = "'" + name if re.match(FORMULA, name) and not re.fullmatch(NUMBER, name) else name
        cells.append(identifier(cell) if re.search(r'[",;|\t\r\n]', cell) else cell)
    return f", PREFIX {literal(separator.join(cells) + chr(10))}, SUFFIX '\n'"
