"""CSV tables and the sheets of workbooks, held as text.

DuckDB only holds the cells. Its reader drops the rows after an open quote without a word, and
its sniffer takes a title, or quotes around every cell, as a sign of another separator.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from surefoot._utils.chunks import CHUNK_CELLS
from surefoot._utils.labels import as_number, row_name, some
from surefoot.errors import InputError
from surefoot.io.tables.sql import connect
from surefoot.io.tables.table import HEAD_ROWS, Expected, Table, loose

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TOTALS = ("total", "totals", "grandtotal", "sum")
SEPARATORS = "\t;|,"  # a tie goes to the first, because commas also occur inside numbers
# What a spreadsheet would run. Quotes count too, so that one more can always be taken off.
FORMULA = r"'*[=+\-@\t\r]"
ESCAPE = re.compile(f"^'(?={FORMULA})")
NUMBER = "coalesce(TRY_CAST(cell AS DOUBLE), TRY_CAST(replace(cell, ',', '.') AS DOUBLE))"


class TextTable(Table):
    """Titles above the header and empty rows are passed over, and escaped formulas restored.

    Args:
        expected: Columns that tell the header from a title, each by one name or by several.
        header: False if the first row is data. Columns without a header are named "0", "1", ...
    """

    def __init__(self, path: Path, expected: Expected = (), *, header: bool = True) -> None:
        self.path, self._connection = path, connect()
        in_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
        rows = _filled(_sheet_rows(path, expected) if in_workbook else _csv_rows(path))
        if not (head := list(islice(rows, HEAD_ROWS))):
            raise InputError(f"{path} is empty.")
        place = _header_row(head, expected)
        header = header and not _is_data(head[place])
        titles = head[place] if header else list(map(str, range(len(head[place]))))
        self._padded = any(title != title.strip() for title in titles)
        self.names = [
            ESCAPE.sub("", title.strip()) or f"Unnamed: {i}" for i, title in enumerate(titles)
        ]
        self._place = {name: index for index, name in enumerate(self.names)}
        if len(self._place) < len(self.names):
            twice = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"{path} has two columns named {twice!r}.")
        body = head[place + header :]
        columns = zip_longest(self.names, *body, fillvalue="")
        self.head = {name: cells for name, *cells in columns}
        self._rows = self._store(chain(body, rows))
        self._refuse_totals()

    def __len__(self) -> int:
        return self._rows

    def text(self, name: str) -> list[str]:
        cells = self._select("cell", [self._place[self.require(name)]]).tolist()
        kept = map(str.strip, cells) if self._padded else cells
        return [ESCAPE.sub("", cell) if cell[:1] == "'" else cell for cell in kept]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        places, order = np.unique([self._place[name] for name in names], return_inverse=True)
        values = self._select(NUMBER, places.tolist()).reshape(len(self), len(places))
        if np.ma.is_masked(values):
            row, column = np.argwhere(np.ma.getmaskarray(values))[0]
            raise self._not_a_number(self.names[places[column]], row)
        return np.asarray(values).take(order, axis=1)

    def column(self, name: str) -> list[str | None]:
        return [cell or None for cell in self.text(name)]

    def _refuse_totals(self) -> None:
        """A spreadsheet's last row of sums would pass for one more row of logits."""
        query = f"SELECT cell FROM cells WHERE rowid >= {(self._rows - 1) * len(self.names)}"
        first, *rest = [cell for (cell,) in self._connection.execute(query).fetchall()] or [""]
        is_sums = sum(as_number(cell.replace(",", ".")) is not None for cell in rest) > 1
        if is_sums and loose(first) in TOTALS and self.text(self.names[0]).count(first) < 2:
            raise InputError(f"{self.path} ends in a row of totals, {first!r}. Delete that row.")

    def _select(self, expression: str, places: list[int]) -> np.ndarray:
        wanted = np.isin(np.arange(len(self.names)), places).tolist()
        query = f"SELECT {expression} AS c FROM cells WHERE {wanted}[rowid % {len(wanted)} + 1]"
        return np.asanyarray(self._connection.execute(query).fetchnumpy()["c"])

    def _store(self, rows: Iterator[list[str]]) -> int:
        """Put all cells in one column, row after row: DuckDB pays a high price for each column."""
        self._connection.execute("CREATE TABLE cells (cell VARCHAR)")
        width, count = len(self.names), 0
        while True:
            cells: list[str] = []
            for row in islice(rows, 1 + CHUNK_CELLS // width):
                cells += row
                if len(row) > width:
                    raise InputError(
                        f"{self.path}: {row_name(count)} has more cells than the header, such as "
                        f"{row[-1][:40]!r}. Put quotes around text that holds the separator."
                    )
                if len(row) < width:
                    cells += [""] * (width - len(row))
                count += 1
            if not cells:
                return count
            self._connection.register("block", {"cell": np.fromiter(cells, object, len(cells))})
            self._connection.execute("INSERT INTO cells FROM block")


def _is_data(cells: list[str]) -> bool:
    """Class numbers make a header; any other row of numbers is data."""
    numbers = all(as_number(cell.replace(",", ".")) is not None for cell in cells)
    return numbers and len({cell for cell in cells if cell.strip().isdecimal()}) < len(cells)


def _names_all(cells: list[str], expected: Expected) -> bool:
    found = set(map(loose, cells))
    choices = ([names] if isinstance(names, str) else names for names in expected)
    return bool(expected) and all(found.intersection(map(loose, names)) for names in choices)


def _header_row(head: list[list[str]], expected: Expected) -> int:
    """The first row with the `expected` names, or else the first as wide as most rows are."""
    usual = Counter(map(len, reversed(head))).most_common(1)[0][0]
    named = [cells for cells in head if _names_all(cells, expected)]
    header = (named or [cells for cells in head if len(cells) >= usual])[0]
    # Above a row of numbers, a narrower row is a header that does not fit, not a title.
    return head.index(header) if re.search(r"[^\W\deE]", "".join(header)) else 0


def _separator(lines: list[str]) -> str:
    """The one that splits the most lines alike."""
    unquoted = re.sub(r'"[^"\n]*"', "", "".join(lines)).splitlines()

    def alike(separator: str) -> int:
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0)

    best = max(SEPARATORS, key=alike)
    return best if alike(best) else ","


def _filled(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """The rows that hold something, without their last empty cells."""
    for cells in rows:
        while cells and not cells[-1].strip(" "):
            cells.pop()
        if cells:
            yield cells


def _sheet_rows(path: Path, expected: Expected) -> list[list[str]]:
    """The one sheet that holds something, or else the one with the `expected` columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"Cannot read the workbook {path}: {error}") from error
    texts = {name: [list(map(_as_text, row)) for row in rows] for name, rows in sheets.items()}
    filled = [name for name, rows in texts.items() if rows]
    fitting = [n for n in filled if any(_names_all(r, expected) for r in texts[n][:HEAD_ROWS])]
    if len(chosen := fitting or filled) > 1:
        raise InputError(f"{path} has the sheets {some(chosen)}. Save the one to read by itself.")
    return texts[chosen[0]] if chosen else []


def _as_text(cell: object) -> str:
    """A workbook holds every number as a float."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _csv_rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        line = 0
        try:
            lines = list(islice(file, HEAD_ROWS))
            reader = csv.reader(chain(lines, file), delimiter=_separator(lines), strict=True)
            for cells in reader:
                line = reader.line_num
                yield cells
        except UnicodeDecodeError as error:
            raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
        except csv.Error as error:
            raise InputError(f"{path}: check the quotes in line {line + 1} ({error}).") from error
