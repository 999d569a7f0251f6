"""Labelled examples, from a folder per class, a table or a mapping."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from surefoot.errors import InputError
from surefoot.io.images.folders import IMAGE_SUFFIXES, Skipped, is_clutter, scan


@dataclass(frozen=True)
class Examples:
    """Labelled image files.

    Attributes:
        paths: Absolute path of each image.
        labels: Its class name.
        groups: Its camera, patient or the like; "" where it has none.
        classes: Every class, sorted, with those of empty folders.
        skipped: What could not be listed.
    """

    paths: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    skipped: list[Skipped] = field(default_factory=list)

    def take(self, rows: Sequence[int]) -> "Examples":
        """Some of the examples."""
        columns = self.paths, self.labels, self.groups
        paths, labels, groups = ([column[row] for row in rows] for column in columns)
        return Examples(paths, labels, groups, self.classes)


ExampleSource = Examples | str | os.PathLike[str] | Mapping[str, str] | Mapping[Path, str]


def read_examples(source: ExampleSource) -> Examples:
    """Read a folder per class, a table with `path`, `label` and maybe `group`, or {path: label}."""
    if isinstance(source, Examples):
        return source
    if isinstance(source, Mapping):
        paths = [str(Path(path).absolute()) for path in source]
        labels = [str(label) for label in source.values()]
        return Examples(paths, labels, [""] * len(paths), tuple(sorted(set(labels))))
    path = Path(source).absolute()
    if path.is_dir():
        return _from_folders(path)
    if path.is_file():
        return _from_table(path)
    raise InputError(f"The examples {source} do not exist. Give a folder per class, or a CSV.")


def _from_folders(root: Path) -> Examples:
    entries = sorted(entry for entry in root.iterdir() if not is_clutter(entry.name))
    folders = [e for e in entries if e.is_dir() and not root.resolve().is_relative_to(e.resolve())]
    if not folders:
        raise InputError(f"{root} has no class folders. Put each class's examples in its own.")
    skipped = [
        Skipped(str(entry), "not inside a class folder")
        for entry in entries
        if entry.name.lower().endswith(IMAGE_SUFFIXES) and not entry.is_dir()
    ]
    paths, labels = [], []
    for folder in folders:
        listing = scan(folder)
        paths += listing.paths
        labels += [folder.name] * len(listing.names)
        skipped += [Skipped(str(folder / item.path), item.reason) for item in listing.skipped]
    classes = tuple(sorted(folder.name for folder in folders))
    return Examples(paths, labels, [""] * len(paths), classes, skipped)


def _from_table(table: Path) -> Examples:
    from surefoot.io.tables.files import read_text_columns

    columns = read_text_columns(table, required=("path", "label"), optional=("group",))
    names = columns["path"]
    labels, groups = (
        [tidy_cell(cell) for cell in columns.get(key, [""] * len(names))]
        for key in ("label", "group")
    )
    if not names:
        raise InputError(f"{table} has no examples below its header.")
    for name, label in zip(names, labels, strict=True):
        if not name or not label:
            missing = "label" if name else "path"
            raise InputError(f"{table}: the row of {name or label!r} has no {missing}.")
    return Examples(
        [locate(name, table.parent) for name in names],
        labels,
        groups,
        tuple(sorted(set(labels))),
    )


def tidy_cell(cell: str) -> str:
    """Typing leaves spaces around a cell, and systems differ in how they compose accents."""
    return normalize("NFC", cell.strip())


def locate(name: str, folder: Path) -> str:
    """The file that a table in `folder` means: as typed, or but for spaces, slashes and accents."""
    tidy = name.strip().replace("\\", "/")
    spellings = (name, normalize("NFC", tidy), normalize("NFD", tidy))
    return str(folder / next((s for s in spellings if os.path.lexists(folder / s)), tidy))
