"""Labelled examples, from folders per class, tables, mappings, pairs and data frames."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from surefoot._utils.labels import match_labels, some, tidy
from surefoot.errors import InputError
from surefoot.io.images.class_folders import class_folders
from surefoot.io.images.finding import find_files
from surefoot.io.images.folders import scan
from surefoot.io.images.in_memory import is_frame, labelled_in, name_images
from surefoot.io.paths import Skipped, match_paths
from surefoot.io.runs import Run, read_run, replaced_images
from surefoot.io.store.outputs import sidecar_path
from surefoot.io.tables import columns
from surefoot.io.tables.table import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examples:
    """Labelled images.

    Attributes:
        paths: Absolute path of each image, or a number if it has no file.
        labels: Its class name.
        groups: Its camera, patient or the like; "" where it has none.
        classes: Every class, sorted, with those of empty folders.
        skipped: What could not be listed.
        in_memory: The images that have no file, by their entry in `paths`.
        unconfirmed: The paths whose label is still an earlier run's own answer.
    """

    paths: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    skipped: list[Skipped] = field(default_factory=list)
    in_memory: Mapping[str, Any] = field(default_factory=dict)
    unconfirmed: frozenset[str] = frozenset()

    @property
    def sources(self) -> list[Any]:
        """What to encode for each example: its path, or the image itself."""
        return list(map(self.in_memory.get, self.paths, self.paths))

    def take(self, rows: Sequence[int]) -> "Examples":
        """Some of the examples."""
        columns = self.paths, self.labels, self.groups
        paths, labels, groups = ([column[row] for row in rows] for column in columns)
        return Examples(paths, labels, groups, self.classes, [], self.in_memory, self.unconfirmed)


# A folder per class, a table, {path: label}, (image, label) pairs, a data frame, or several.
ExampleSource = Any


def read_examples(
    source: ExampleSource, images: Path | None = None, *, videos: bool = False
) -> Examples:
    """Read one source of examples or several, with one spelling for each class.

    Args:
        images: The folder to be classified. It is no class, and a table's paths may start there.
        videos: Take the videos in class folders too.
    """
    parts: list[Examples] = []
    for one in _sources(source):
        parts.append(_read(one, images, videos, first=sum(len(part.paths) for part in parts)))
    if len(parts) == 1:
        return parts[0]
    classes = [name for part in parts for name in part.classes]
    spelled = dict(zip(classes, _one_spelling(classes), strict=True))
    return Examples(
        [path for part in parts for path in part.paths],
        [spelled[label] for part in parts for label in part.labels],
        [group for part in parts for group in part.groups],
        tuple(sorted(set(spelled.values()))),
        [item for part in parts for item in part.skipped],
        {name: image for part in parts for name, image in part.in_memory.items()},
        frozenset().union(*(part.unconfirmed for part in parts)),
    )


def _sources(source: ExampleSource) -> list[Any]:
    if isinstance(source, Examples | str | os.PathLike | Mapping) or is_frame(source):
        return [source]
    if not isinstance(source, Iterable):
        raise InputError(f"A {type(source).__name__} is not a source of examples.")
    items = list(source)
    pairs = items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items)
    return [items] if pairs else items


def _read(source: Any, images: Path | None, videos: bool, first: int) -> Examples:
    if isinstance(source, Examples):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source).absolute()
        if path.is_dir():
            return _from_folders(path, images, videos)
        if path.is_file():
            return _from_table(path, images and images.absolute())
        raise InputError(f"The examples {source} do not exist. Give a folder per class, or a CSV.")
    if is_frame(source):
        rows = list(zip(*labelled_in(source), strict=True))
    elif isinstance(source, Mapping | list):
        pairs = source.items() if isinstance(source, Mapping) else source
        rows = [(image, label, None) for image, label in pairs]
    else:
        raise InputError("Examples need labels: give (image, label) pairs, or a folder per class.")
    rows = [row for row in rows if _as_cell(row[1])]
    names, in_memory = name_images((row[0] for row in rows), first)
    paths = [name if name in in_memory else str(Path(name).absolute()) for name in names]
    labels = _one_spelling([_as_cell(row[1]) for row in rows])
    groups = [_as_cell(row[2]) for row in rows]
    return Examples(paths, labels, groups, tuple(sorted(set(labels))), [], in_memory)


def _as_cell(value: Any) -> str:
    missing = value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>"))
    return "" if missing else tidy(str(value))


def _one_spelling(labels: list[str]) -> list[str]:
    matched = match_labels(labels)
    if changed := {tidy(a): b for a, b in zip(labels, matched, strict=True) if tidy(a) != b}:
        log.warning("Read the labels %s as %s.", some(list(changed)), some(list(changed.values())))
    return matched


def _from_folders(root: Path, images: Path | None, videos: bool) -> Examples:
    folders, skipped = class_folders(root, images)
    paths, labels = [], []
    for folder in folders:
        listing = scan(folder, videos=videos)
        paths += listing.paths
        labels += [folder.name] * len(listing.names)
        skipped += [Skipped(str(folder / item.path), item.reason) for item in listing.skipped]
    classes = tuple(sorted({folder.name for folder in folders}))
    return Examples(paths, labels, [""] * len(paths), classes, skipped)


def _from_table(path: Path, images: Path | None) -> Examples:
    from surefoot.io.tables.files import open_labels  # DuckDB is slow to import

    table, column = open_labels(path)
    names, labels = _names_and_labels(table, column)
    rows = [row for row, label in enumerate(labels) if label]
    if not rows:
        raise InputError(f"{path} has no labelled rows below its header.")
    if nameless := [labels[row] for row in rows if not names[row].strip()]:
        raise InputError(f"{path}: the row of {nameless[0]!r} has no path.")
    run = read_run(path) if sidecar_path(path).is_file() else None
    predicted = run is not None or table.find("runner_up_confidence") is not None
    folders = [run and run.root, images if predicted else None, path.parent, images]
    files, lost = find_files([names[row] for row in rows], [f for f in folders if f])
    if run is not None:
        replaced = {str(run.root / name) for name in replaced_images(run)}
        lost |= {i: "another image now lies there" for i, f in enumerate(files) if f in replaced}
    if len(lost) == len(rows):
        raise InputError(f"None of the images in {path} can be found. {names[rows[0]]}: {lost[0]}.")
    found = {
        row: file for i, (row, file) in enumerate(zip(rows, files, strict=True)) if i not in lost
    }
    group = table.find(*columns.GROUPS)
    groups = table.text(group) if group else [""] * len(names)
    guessed = _own_answers(table, names, labels, run) if predicted else set()
    return Examples(
        list(found.values()),
        [labels[row] for row in found],
        [tidy(groups[row]) for row in found],
        tuple(sorted(set(labels) - {""})),
        [Skipped(files[index], reason) for index, reason in lost.items()],
        unconfirmed=frozenset(file for row, file in found.items() if row in guessed),
    )


def _names_and_labels(table: Table, label: str | None) -> tuple[list[str], list[str]]:
    names = columns.file_names(table)
    if names is None and (key := table.find("id", "image_id", "name")):
        names = table.text(key)
    if names is None or label is None:
        raise InputError(
            f"{table.path} needs a column {'path' if names is None else 'label'!r}. "
            f"It has {some(table.names)}."
        )
    return names, _one_spelling(table.text(label))


def _own_answers(table: Table, names: list[str], labels: list[str], run: Run | None) -> set[int]:
    """The rows of a table of predictions on which no person has left a mark."""
    if columns.find_labels(table) != table.find("label"):
        return set()
    marks = table.text("reviewed") if table.find("reviewed") else [""] * len(names)
    rows = {row for row, mark in enumerate(marks) if mark.strip().lower() != "true"}
    if run is None:
        return rows
    places, classes = match_paths(names, run.paths, run.root), run.scores.classes
    labels = match_labels(labels, classes)
    return {
        r
        for r in rows
        if places[r] >= 0 and labels[r] == classes[run.scores.predictions[places[r]]]
    }
