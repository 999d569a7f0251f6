"""Class names as users give them."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from surefoot._utils.labels import label_key, match_labels, some
from surefoot.errors import InputError

MAX_CLASSES = 25_000  # ImageNet-21k fits

LIST_SUFFIXES = (".txt", ".names", ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".json")

Names = str | os.PathLike[str] | Iterable[str]


def parse_names(names: Names | None) -> tuple[str, ...]:
    """Names from a list, a file, or one string in which commas separate them and quotes protect."""
    if isinstance(names, os.PathLike) or (isinstance(names, str) and _means_a_file(names)):
        from surefoot.io.tables.names import read_names

        return tuple(dict.fromkeys(match_labels(read_names(Path(names)))))
    if isinstance(names, str):
        rows = csv.reader(names.splitlines(), skipinitialspace=True)
        return tuple(name.strip() for row in rows for name in row if name.strip())
    return () if names is None else tuple(map(str, names))


def merge_names(known: tuple[str, ...], named: tuple[str, ...]) -> tuple[str, ...]:
    """The classes of a task: the `known` ones, then those of `named` that are new."""
    repeated = [name for name, count in Counter(named).items() if count > 1]
    if repeated:
        raise InputError(f"The class {repeated[0]!r} is named twice.")
    classes = tuple(dict.fromkeys(known + named))
    if len(classes) < 2:
        found = f"only {some(classes)}" if classes else "none"
        raise InputError(
            f"A classifier needs at least two classes, and there is {found}. "
            "Give --examples, --classes or both."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{len(classes):,} classes are over the limit of {MAX_CLASSES:,}.")
    spellings: dict[str, str] = {}
    for name in classes:
        if not name.strip():
            raise InputError("A class name is blank.")
        # These would share one prompt, and are nearly always one class typed in two ways.
        first = spellings.setdefault(label_key(name), name)
        if first != name:
            raise InputError(
                f"The classes {first!r} and {name!r} differ only in case, spacing or decimals. "
                "Spell them alike if they are one class, or else rename one."
            )
    return classes


def _means_a_file(text: str) -> bool:
    """A mistyped `names.txt` must not become a class."""
    named_so = "," not in text and text.lower().endswith(LIST_SUFFIXES)
    return named_so or os.path.isfile(text)  # noqa: PTH113 (Path raises on a long list of names)
