"""An open table, whatever its format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from surefoot._utils.labels import row_name, some
from surefoot.errors import InputError

HEAD_ROWS = 50

Expected = Sequence[str | Sequence[str]]


def loose(name: str) -> str:
    """A column name without its case, spaces, dots, hyphens and underscores."""
    return re.sub(r"[\s_.-]", "", name).casefold()


class Table(ABC):
    """Named columns, read when asked for. `tables.open_table` makes one.

    Attributes:
        lists: The columns whose cells are lists.
        head: The first rows as text, by column.
    """

    path: Path
    names: list[str]
    lists: Sequence[str] = ()
    head: dict[str, list[str]]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def text(self, name: str) -> list[str]:
        """A column as text. An empty cell is ""."""

    @abstractmethod
    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """(N, len(names)) floats. A cell that holds no number is an error."""

    @abstractmethod
    def column(self, name: str) -> Any:
        """A column to hand to `write_table` unchanged, with its type."""

    def array(self, name: str) -> np.ndarray:
        """A column as an NPZ file can hold it."""
        return np.array(self.text(name))

    def find(self, *names: str) -> str | None:
        """The first of `names` that is a column, whatever its case, spaces or underscores."""
        for name in names:
            if name in self.names:
                return name
            alike = [column for column in self.names if loose(column) == loose(name)]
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

    def _not_a_number(self, name: str, row: int | np.integer) -> InputError:
        cell = self.text(name)[row]
        cause = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
        return InputError(f"{self.path}: in {row_name(row)}, the column {name!r} {cause}.")
