"""Parquet and JSON tables, left on disk and queried through DuckDB."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surefoot._utils.labels import row_name
from surefoot.errors import InputError
from surefoot.io.tables.sql import connect, explaining, identifier, literal
from surefoot.io.tables.table import HEAD_ROWS, Table

READERS = {
    ".parquet": "read_parquet",
    ".pq": "read_parquet",
    ".json": "read_json",
    ".jsonl": "read_json",
    ".ndjson": "read_json",
}


class TypedTable(Table):
    """A table whose columns have types. In `connection` it is the view `data`."""

    def __init__(self, path: Path) -> None:
        self.path, self.connection = path, connect()
        file = literal(glob.escape(str(path.absolute())))  # never a pattern or an address
        source = f"{READERS[path.suffix.lower()]}({file}, hive_partitioning = false)"
        with explaining(f"Cannot read {path}"):
            self.connection.execute(f"CREATE VIEW data AS FROM {source}")
            data = self.connection.table("data")
            self.names = data.columns
            self._types = dict(zip(self.names, map(str, data.types), strict=True))
            query = f"SELECT COLUMNS(*)::VARCHAR FROM (FROM data LIMIT {HEAD_ROWS})"
            rows = self.connection.execute(query).fetchall()
        self.lists = [name for name, sql_type in self._types.items() if sql_type.endswith("]")]
        self.head = {
            name: [row[index] or "" for row in rows] for index, name in enumerate(self.names)
        }

    def __len__(self) -> int:
        return int(self._select("count(*)")[0][0])

    def text(self, name: str) -> list[str]:
        cells = f"coalesce({identifier(self.require(name))}::VARCHAR, '')"
        return list(self._select(cells)[0].tolist())

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        if len(names) == 1 and names[0] in self.lists:
            return self._unnested(names[0])
        columns = self._select(*(self._as_number(identifier(name), name) for name in names))
        for name, column in zip(names, columns, strict=True):
            if np.ma.is_masked(column):
                raise self._not_a_number(name, int(np.ma.getmaskarray(column).argmax()))
        return np.array(columns).T

    def column(self, name: str) -> "Column":
        return Column(self, name)

    def array(self, name: str) -> np.ndarray:
        values = self._select(identifier(name))[0]
        plain = values.dtype.kind in "biufM" and not np.ma.is_masked(values)
        return np.asarray(values) if plain else super().array(name)

    def _as_number(self, sql: str, name: str) -> str:
        return sql if self._types[name].startswith("FLOAT") else f"TRY_CAST({sql} AS DOUBLE)"

    def _unnested(self, name: str) -> np.ndarray:
        lengths = self._select(f"coalesce(len({identifier(name)}), 0)")[0]
        if len(uneven := np.flatnonzero(lengths != lengths[:1])):
            raise InputError(f"{self.path}: {name!r} changes length in {row_name(uneven[0])}.")
        cells = self._select(self._as_number(f"unnest({identifier(name)})", name))[0]
        return np.ma.filled(cells, np.nan).reshape(len(lengths), lengths.max(initial=0))

    def _select(self, *expressions: str) -> list[np.ndarray]:
        listed = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(expressions))
        with explaining(f"Cannot read {self.path}"):
            return list(self.connection.execute(f"SELECT {listed} FROM data").fetchnumpy().values())


@dataclass(frozen=True)
class Column:
    """A column that still lies in an open table."""

    table: TypedTable
    name: str
