"""CSV, Parquet and JSON Lines tables, read as people save them and written as exact text."""

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.errors import InputError
from surefoot.io.atomic import atomic_path, check_writable
from surefoot.io.csv_layout import HEAD_ROWS, find_layout, loose, width
from surefoot.io.sql import connect, explaining, identifier, literal
from surefoot.labels import row_name, some

FORMATS = {
    ".csv": "FORMAT csv, HEADER false",
    ".tsv": "FORMAT csv, HEADER false, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
}
SPARE_FIELDS = 3  # read past the header's width, so that stray cells are seen
# What a spreadsheet would run. Quotes count too, so that one more can always be taken off.
FORMULA = r"'*[=+\-@\t\r]"
NUMBER = r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"


class Table:
    """An open table. In a CSV, titles above the header and empty rows are passed over.

    Args:
        expected: Column names that help to tell the header from a title.
        header: False if the first row is data. The columns are then named "0", "1", ...
    """

    def __init__(
        self, path: str | os.PathLike[str], *, expected: Sequence[str] = (), header: bool = True
    ) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"{path} is {'not a file' if self.path.exists() else 'missing'}.")
        self.connection = connect()
        source = literal(glob.escape(str(self.path.absolute())))
        suffix = self.path.suffix.lower()
        if suffix in (".xlsx", ".xls", ".ods"):
            raise InputError(f'Cannot read {path}: save the sheet as "CSV UTF-8".')
        self.typed = suffix in (".parquet", ".pq", ".jsonl", ".ndjson")
        self._types: dict[str, str] = {}
        with self._reading():
            if self.typed:
                reader = "read_parquet" if suffix in (".parquet", ".pq") else "read_ndjson"
                self.connection.execute(
                    f"CREATE VIEW data AS FROM {reader}({source}, hive_partitioning = false)"
                )
                data = self.connection.table("data")
                self._types = dict(zip(data.columns, map(str, data.types), strict=True))
                self._sql = {name: identifier(name) for name in data.columns}
            else:
                self._sql = self._open_csv(source, expected, header)

    @property
    def names(self) -> list[str]:
        return list(self._sql)

    @property
    def lists(self) -> list[str]:
        """The columns whose cells are lists."""
        return [name for name, sql_type in self._types.items() if sql_type.endswith("]")]

    def __len__(self) -> int:
        return int(self._select("count(*)")[0][0])

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, whatever its case, spaces or underscores."""
        for name in names:
            if name in self._sql:
                return name
            alike = [column for column in self._sql if loose(column) == loose(name)]
            if len(alike) == 1:
                return alike[0]
            if alike:
                raise InputError(f"{self.path} has several columns like {name!r}: {some(alike)}.")
        return None

    def require(self, name: str) -> str:
        """`find`, or an error that lists the columns."""
        found = self.find(name)
        if found is None:
            raise InputError(f"{self.path} has no column {name!r}. It has {some(self.names)}.")
        return found

    def text(self, name: str) -> list[str]:
        """A column as text. An empty cell is ""."""
        cells = f"coalesce({self._sql[self.require(name)]}::VARCHAR, '')"
        return list(self._select(cells)[0].tolist())

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """(N, len(names)) floats. A cell that holds no number is an error."""
        if len(names) == 1 and names[0] in self.lists:
            return self._unnested(names[0])
        columns = self._select(*(self._as_number(name) for name in names))
        for name, column in zip(names, columns, strict=True):
            if np.ma.is_masked(column):
                row = int(np.ma.getmaskarray(column).argmax())
                cell = self.text(name)[row]
                raise InputError(
                    f"{self.path}: in {row_name(row)}, the column {name!r} "
                    + (f"holds {cell[:40]!r}, which is not a number." if cell else "is empty.")
                )
        return np.array(columns).T

    @cached_property
    def head(self) -> dict[str, list[str]]:
        """The first rows as text, by column."""
        cells = (f"coalesce({sql}::VARCHAR, '')" for sql in self._sql.values())
        columns = self._select(*cells, limit=HEAD_ROWS)
        return {name: column.tolist() for name, column in zip(self._sql, columns, strict=True)}

    def column(self, name: str) -> "Column":
        """A column to hand to `write_table` unchanged, with its type."""
        return Column(self, self._sql[name])

    def _as_number(self, name: str) -> str:
        sql = self._sql[name]
        if not self.typed:
            return f"TRY_CAST(replace({sql}, ',', '.') AS DOUBLE)"  # a decimal comma
        return sql if self._types[name] == "FLOAT" else f"TRY_CAST({sql} AS DOUBLE)"

    def _unnested(self, name: str) -> np.ndarray:
        lengths = self._select(f"coalesce(len({self._sql[name]}), 0)")[0]
        if len(uneven := np.flatnonzero(lengths != lengths[:1])):
            raise InputError(f"{self.path}: {name!r} changes length in {row_name(uneven[0])}.")
        flat = self._select(f"coalesce(unnest({self._sql[name]})::DOUBLE, 'NaN')")[0]
        return flat.reshape(len(lengths), -1) if len(flat) else flat

    def array(self, name: str) -> np.ndarray:
        """A column as numbers if it is stored as such, and otherwise as text."""
        values = self._select(self._sql[name])[0]
        plain = values.dtype.kind in "biufM" and not np.ma.is_masked(values)
        return np.asarray(values if plain else self.text(name))

    def _select(self, *expressions: str, limit: int | None = None) -> list[np.ndarray]:
        listed = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(expressions))
        query = f"SELECT {listed} FROM data" + (f" LIMIT {limit}" if limit else "")
        with self._reading():
            return list(self.connection.execute(query).fetchnumpy().values())

    def _reading(self) -> Any:
        return explaining(f"Cannot read {self.path}")

    def _open_csv(self, source: str, expected: Sequence[str], header: bool) -> dict[str, str]:
        layout = find_layout(self.path, expected)
        last = width(layout.header)
        titles = layout.header[:last] if header else list(map(str, range(last)))
        fields = [f"field{index}" for index in range(last + SPARE_FIELDS)]
        types = ", ".join(f"{field}: 'VARCHAR'" for field in fields)
        self.connection.execute(
            f"CREATE TABLE data AS FROM read_csv({source}, auto_detect = false, header = false, "
            f"delim = {literal(layout.separator)}, quote = '\"', escape = '\"', "
            f"columns = {{{types}}}, null_padding = true, strict_mode = false, parallel = false, "
            f"hive_partitioning = false) WHERE {_filled(fields)} OFFSET {layout.rows_above + header}"
        )
        spare = fields[last:]
        query = f"SELECT rowid, concat({', '.join(spare)}) FROM data WHERE {_filled(spare)} LIMIT 1"
        if stray := self.connection.execute(query).fetchone():
            raise InputError(
                f"{self.path}: {row_name(stray[0])} has more cells than the header, such as "
                f"{stray[1][:40]!r}. Put quotes around text that holds the separator."
            )
        padded = any(title != title.strip() for title in titles)
        escaped = f"^'({FORMULA})"
        columns: dict[str, str] = {}
        for index, title in enumerate(titles):
            name = re.sub(escaped, r"\1", title.strip()) or f"Unnamed: {index}"
            if name in columns:
                raise InputError(f"{self.path} has two columns named {name!r}.")
            cell = f"trim({fields[index]})" if padded else fields[index]
            columns[name] = (
                f"if(prefix({cell}, ''''), regexp_replace({cell}, {literal(escaped)}, '\\1'), {cell})"
            )
        return columns


@dataclass(frozen=True)
class Column:
    """A column that still lies in an open table."""

    table: Table
    sql: str


def _filled(fields: Sequence[str]) -> str:
    return " OR ".join(f"trim({field}) <> ''" for field in fields)


def read_text_columns(
    path: str | os.PathLike[str],
    required: Sequence[str] | None = None,
    optional: Sequence[str] = (),
) -> dict[str, list[str]]:
    """Columns as exact text, under the names asked for. Every column if `required` is None."""
    table = Table(path, expected=required or ())
    if required is None:
        return {name: table.text(name) for name in table.names}
    present = [name for name in optional if table.find(name) is not None]
    return {name: table.text(name) for name in (*required, *present)}


def check_table_path(path: str | os.PathLike[str]) -> None:
    """Refuse a place or a suffix that `write_table` would refuse, before the work is done."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(FORMATS)}.")
    check_writable(Path(path))


def write_table(columns: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write arrays, lists or `Column`s of one table, atomically, in the format of the suffix.

    In a CSV, text that a spreadsheet would run gets a leading quote, which `Table` takes off.
    """
    check_table_path(path)
    options = FORMATS[Path(path).suffix.lower()]
    kept = [column for column in columns.values() if isinstance(column, Column)]
    connection = kept[0].table.connection if kept else connect()
    arrays, cells = {}, []
    for column in columns.values():
        if isinstance(column, Column):
            cells.append(column.sql)
            continue
        name = f"surefoot_{len(arrays)}"
        arrays[name], cast = _registrable(column)
        cells.append(name + cast)
    if len(set(map(len, arrays.values()))) > 1:
        raise InputError(f"Cannot write {path}: its columns differ in length.")
    with explaining(f"Cannot write {path}"), atomic_path(path) as scratch:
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
    values = np.asarray(column)
    if values.dtype.kind in "biuf" and (len(values) or isinstance(column, np.ndarray)):
        return np.ascontiguousarray(values, np.float32 if values.dtype == np.float16 else None), ""
    numeric = values.dtype.kind == "O" and {type(v) for v in column} - {type(None)} in (
        {float},
        {int, float},
    )
    text = [None if cell is None else str(cell) for cell in column]
    return np.array(text, dtype=object), "::DOUBLE" if numeric else "::VARCHAR"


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
