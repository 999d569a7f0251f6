"""Where a CSV's header is, and what separates its cells.

DuckDB's own guess is not used: it drops short rows silently, and splits at decimal commas.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from surefoot.errors import InputError

SEPARATORS = "\t;|,"  # a tie goes to the first, because commas also occur inside numbers
HEAD_ROWS = 50


@dataclass(frozen=True)
class Layout:
    """The separator, the header's cells, and how many non-empty rows lie above the header."""

    separator: str
    header: list[str]
    rows_above: int


def loose(name: str) -> str:
    """A column name without its case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]", "", name).casefold()


def find_layout(path: Path, expected: Sequence[str]) -> Layout:
    """The header is the first row with the `expected` names, or else as wide as most rows are."""
    heads = {separator: _head(path, separator) for separator in SEPARATORS}
    if not heads[","]:
        raise InputError(f"{path} is empty.")
    separator = max(SEPARATORS, key=lambda separator: _rows_split_alike(heads[separator]))
    if not _rows_split_alike(heads[separator]):
        separator = ","
    wanted = set(map(loose, expected))
    for candidate in (separator, *SEPARATORS) if wanted else ():
        for position, cells in enumerate(heads[candidate]):
            if wanted <= set(map(loose, cells)):
                return Layout(candidate, cells, position)
    head = heads[separator]
    usual = Counter(map(width, reversed(head))).most_common(1)[0][0]
    position = next(index for index, cells in enumerate(head) if width(cells) >= usual)
    return Layout(separator, head[position], position)


def width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds something."""
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip(" ")), default=0)


def _head(path: Path, separator: str) -> list[list[str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(islice(filter(width, csv.reader(file, delimiter=separator)), HEAD_ROWS))
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error:
        return [["?"]]  # a cell too long for `csv`: the wrong separator for a very wide table


def _rows_split_alike(head: list[list[str]]) -> int:
    counts = Counter(len(cells) for cells in head if len(cells) > 1)
    return max(counts.values(), default=0)
