"""`labels.csv` and `skipped.csv`: the answers as tables, which their owner may edit."""

import os
from collections.abc import Container, Mapping
from pathlib import Path

from surefoot._utils.labels import match_labels
from surefoot.errors import InputError
from surefoot.io.images.finding import as_typed
from surefoot.io.paths import as_text
from surefoot.io.tables.files import open_table, rewrite_table
from surefoot.review.answers import Answers, Labels
from surefoot.review.source import Source

Row = dict[str, str]


class Sheet:
    """A CSV with a row per image. Added columns, and rows about other images, are kept.

    Attributes:
        rows: The rows about images under review, by name.
    """

    def __init__(self, path: Path, columns: tuple[str, ...], source: Source) -> None:
        self.path, self._columns, self._source = path, columns, source
        self.rows: dict[str, Row] = {}
        self._others: list[Row] = []
        self._paths: dict[str, str] = {}
        self._seen: tuple[int, int] | str | None = "unread"

    @property
    def changed(self) -> bool:
        """Whether someone else has written the file since it was last read."""
        return self._stamp() != self._seen

    def read(self, answered: Container[str]) -> None:
        stamp, rows, others = self._stamp(), dict[str, Row](), []
        cells = self._cells() if stamp else []
        files = [as_typed(row["path"], self.path.parent) for row in cells]
        names = [file and self._source.name_of(file) for file in files]
        taken = set(names)
        for row, file, name in zip(cells, files, names, strict=True):
            name = name or self._moved(row["path"], file, answered, taken)
            if name is None:
                others.append(row)
            elif rows.setdefault(name, row) != row:
                raise InputError(f"{self.path} has two rows for {row['path']}. Remove one.")
        self.rows, self._others, self._seen = rows, others, stamp

    def write(self, cells: Mapping[str, Row]) -> None:
        """Keep the rows of these images only, with these cells, and add those that are new."""
        for name in cells.keys() - self._paths.keys():
            self._paths[name] = path_from(self.path.parent, self._source.file(name))
        rows = {name: row for name, row in self.rows.items() if name in cells}
        for name, own in cells.items():
            rows[name] = rows.get(name, {}) | {"path": self._paths[name]} | own
        if rows != self.rows:
            every = [*self._others, *rows.values()]
            names = dict.fromkeys([*self._columns, *(name for row in every for name in row)])
            rewrite_table({n: [row.get(n) or None for row in every] for n in names}, self.path)
            self.rows, self._seen = rows, self._stamp()

    def _cells(self) -> list[Row]:
        table = open_table(self.path, self._columns)
        ours = {table.require(name): name for name in self._columns}
        columns = {ours.get(name, name): table.text(name) for name in table.names}
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, cells, strict=True)) for cells in rows]

    def _moved(
        self, cell: str, file: str | None, answered: Container[str], taken: Container[str | None]
    ) -> str | None:
        """The image that a path meant before this folder or the images were moved."""
        parts, source = cell.strip().replace("\\", "/").split("/"), self._source
        for start in range(len(parts)):
            name = "/".join(parts[start:])
            left_behind = not file and (not start or parts[start - 1] == source.former_root.name)
            if name in source.rows and name not in taken and (left_behind or name in answered):
                return name
        return None

    def _stamp(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return status and (status.st_mtime_ns, status.st_size)


class Sheets:
    """Both tables of a review's folder."""

    def __init__(self, folder: Path, source: Source) -> None:
        self.labels = Sheet(folder / "labels.csv", ("path", "label"), source)
        self.skips = Sheet(folder / "skipped.csv", ("path",), source)

    def edits(self, answers: Answers, recent: Container[str]) -> tuple[Labels, list[str]]:
        """What people have changed in the files: the answers that are new, and those removed.

        Args:
            recent: Images answered while a spreadsheet may have held an older copy of the file.
        """
        if not (self.labels.changed or self.skips.changed):
            return {}, []
        self.skips.read(answers.labels)
        self.labels.read(answers.labels)
        rows = self.labels.rows
        spelled = match_labels([row["label"] for row in rows.values()], answers.classes)
        found: Labels = dict.fromkeys(self.skips.rows)
        found |= {name: label for name, label in zip(rows, spelled, strict=True) if label}
        for name, label in reversed(answers.labelled.items()):
            if name in rows or name not in recent:
                break
            found[name] = label  # the older copy was saved over it
        ignored = answers.unwritten.union(self.outdated(answers))
        changed = {n: label for n, label in found.items() if answers.labels.get(n, "") != label}
        return (
            {name: label for name, label in changed.items() if name not in ignored},
            [name for name in answers.labels if name not in found and name not in ignored],
        )

    def outdated(self, answers: Answers) -> list[str]:
        """The rows that are about other photos than now lie at their paths."""
        listed = (n for n in answers.foreign if n in self.labels.rows or n in self.skips.rows)
        return [name for name in listed if name not in answers.labels]

    def write(self, answers: Answers) -> None:
        """A row whose answer is gone stays, without a label, if it has anything else to say."""
        cells = {name: {"label": label} for name, label in answers.labelled.items()}
        for name, row in self.labels.rows.items():
            if name not in cells and name in answers.foreign and row["label"]:
                cells[name] = {"label": "", "earlier_label": row["label"]}
            elif name not in cells and any(row[key] for key in row.keys() - {"path", "label"}):
                cells[name] = {"label": ""}
        self.labels.write(cells)
        self.skips.write({name: {} for name, label in answers.labels.items() if label is None})


def path_from(folder: Path, file: str) -> str:
    """The way from a table's folder to a file, so that the two can move together."""
    same_drive = Path(file).drive == folder.drive
    return as_text(Path(os.path.relpath(file, folder) if same_drive else file).as_posix())
