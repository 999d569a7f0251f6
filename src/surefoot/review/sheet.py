"""A CSV with a row per image, which is whole on disk after every change."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from surefoot.errors import InputError
from surefoot.io.images.examples import locate
from surefoot.io.tables.files import open_table, write_table

Rows = dict[str, dict[str, str]]


class Sheet:
    """Rows by the absolute path of their image, the oldest first.

    Its owner may edit the file meanwhile: it is read again when it changes, and columns that
    were added are kept.
    """

    def __init__(self, path: Path, columns: Sequence[str] = ()) -> None:
        self.path = path
        self._required = ("path", *columns)
        self._rows: Rows = {}
        self._read_at: tuple[int, int] | None = None

    @property
    def rows(self) -> Rows:
        if (stamp := self._stamp()) != self._read_at:
            self._rows, self._read_at = self._read() if stamp else {}, stamp
        return self._rows

    def put(self, image: str, **cells: str) -> None:
        """Make this the newest row."""
        rows = dict(self.rows)
        rows[image] = rows.pop(image, {"path": path_from(self.path.parent, image)}) | cells
        self._write(rows)

    def remove(self, image: str) -> None:
        self._write({other: row for other, row in self.rows.items() if other != image})

    def rename(self, moves: Mapping[str, str]) -> None:
        """Point the rows of images that have moved at their new places."""
        if moves:
            rows = {moves.get(image, image): row for image, row in self.rows.items()}
            self._write(
                {i: row | {"path": path_from(self.path.parent, i)} for i, row in rows.items()}
            )

    def _read(self) -> Rows:
        table = open_table(self.path, self._required)
        ours = {table.require(name): name for name in self._required}
        columns = {ours.get(name, name): table.text(name) for name in table.names}
        rows: Rows = {}
        for cells in zip(*columns.values(), strict=True):
            row = dict(zip(columns, cells, strict=True))
            image = os.path.normpath(locate(row["path"], self.path.parent))
            if rows.setdefault(image, row) != row:
                raise InputError(f"{self.path} has two rows for {row['path']}. Remove one.")
        return rows

    def _write(self, rows: Rows) -> None:
        names = dict.fromkeys([*self._required, *(name for row in rows.values() for name in row)])
        columns = {name: [row.get(name) or None for row in rows.values()] for name in names}
        write_table(columns, self.path)
        self._rows, self._read_at = rows, self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size


def path_from(folder: Path, image: str) -> str:
    """The way from a table's folder to an image, so that the two can move together."""
    same_drive = Path(image).drive == folder.drive
    return Path(os.path.relpath(image, folder) if same_drive else image).as_posix()
