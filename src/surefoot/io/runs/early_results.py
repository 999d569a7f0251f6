"""The answers so far of a long run, in a folder beside the table that is still to come."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from surefoot.io.store.atomic import FileInUse, sweep
from surefoot.io.tables.files import rewrite_table

SECONDS_BETWEEN_PARTS = 10  # so a short run writes none


class EarlyResults:
    """Writes whole numbered tables in `TABLE.partial`, so that any can be opened at any time."""

    def __init__(self, table: Path) -> None:
        self._folder, self._suffix = table.with_name(f"{table.name}.partial"), table.suffix
        self._waiting: dict[str, list[Any]] = {}
        self._parts, self._last_write = 0, time.monotonic()

    def add(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """Take the next rows."""
        for name, cells in columns.items():
            self._waiting.setdefault(name, []).extend(cells)
        if time.monotonic() - self._last_write < SECONDS_BETWEEN_PARTS:
            return
        if not self._parts:
            self.remove()  # those of a run that was stopped
        self._parts += 1
        with suppress(FileInUse):  # a stopped run's part is open, which must not stop this one
            rewrite_table(self._waiting, self._folder / f"surefoot-{self._parts:06}{self._suffix}")
        self._waiting, self._last_write = {}, time.monotonic()

    def remove(self) -> None:
        """Delete the parts, and their folder unless it holds something else."""
        for part in self._folder.glob(f"surefoot-{'[0-9]' * 6}{self._suffix}"):
            with suppress(PermissionError):  # it is open, on Windows
                part.unlink()
        sweep(self._folder)
        with suppress(OSError):
            self._folder.rmdir()
