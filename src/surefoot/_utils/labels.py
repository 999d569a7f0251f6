"""Class names, and labels in any of their usual forms as column indices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from surefoot.errors import InputError

NAMES_IN_A_MESSAGE = 8


class ColumnIndices(np.ndarray):
    """Labels already encoded. Marks them where bare integers would be read as class numbers."""


def as_array(values: Any) -> np.ndarray:
    """An array from an array, list, tensor or data frame. A memory map stays mapped."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        values = (values.double() if "bfloat16" in str(values.dtype) else values).numpy()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError("The rows do not all have the same length.") from error


def class_names(classes: Iterable[Any], count: int) -> tuple[str, ...]:
    """Check that `classes` gives each of `count` columns a name of its own."""
    listed = classes.tolist() if hasattr(classes, "tolist") else classes
    names = tuple(name.decode() if isinstance(name, bytes) else str(name) for name in listed)
    if len(names) != count:
        raise InputError(f"There are {len(names)} class names for {count} classes of scores.")
    if len(set(names)) < count:
        raise InputError(f"The class {Counter(names).most_common(1)[0][0]!r} is named twice.")
    return names


def row_name(row: int | np.integer) -> str:
    """How every message points at a row."""
    return f"row {row} (counting from 0)"


def some(names: Sequence[str]) -> str:
    """The first few of `names`, for a message."""
    shown = ", ".join(map(repr, names[:NAMES_IN_A_MESSAGE]))
    return shown + (", ..." if len(names) > NAMES_IN_A_MESSAGE else "")


def as_number(text: str) -> float | None:
    """The number that a label spells, if any. True and false are 1 and 0."""
    try:
        return float({"true": "1", "false": "0"}.get(text.strip().lower(), text))
    except ValueError:
        return None


def encode(labels: Any, classes: tuple[str, ...], rows: int, *, numbered: bool) -> np.ndarray:
    """Column indices for `labels`. Numbers are indices, unless the classes are `numbered`."""
    numbered = numbered and not isinstance(labels, ColumnIndices)
    values = as_array(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"Labels must be one class for each row, but have shape {values.shape}.")
    if len(values) != rows:
        lacking = "label" if len(values) < rows else "scores"
        raise InputError(
            f"There are {rows} rows of scores but {len(values)} labels, so "
            f"{row_name(min(rows, len(values)))} has no {lacking}."
        )
    if values.dtype.kind == "O" and not any(isinstance(v, str | bytes | None) for v in values):
        values = np.array(values.tolist())
    if values.dtype.kind in "biuf" and not numbered:
        with np.errstate(invalid="ignore"):
            indices = values.astype(np.intp, copy=False)
        if values.dtype.kind == "f":
            indices[indices != values] = -1
    else:
        listed = values.tolist()
        find = _Finder(classes)
        indices = np.fromiter(map(find.__getitem__, listed), np.intp, rows)
    if rows and (indices.min() < 0 or indices.max() >= len(classes)):
        row = np.flatnonzero((indices < 0) | (indices >= len(classes)))[0]
        raise InputError(
            f"The label {values[row : row + 1].tolist()[0]!r} in {row_name(row)} is not one of the "
            f"{len(classes)} classes: {some(classes)}."
        )
    return indices


def agree(predicted: Sequence[str], actual: Sequence[str]) -> np.ndarray:
    """Whether each pair names the same class, where no list of classes is known."""
    find = _Finder(tuple(dict.fromkeys(predicted)), indices=False)
    wanted = np.fromiter(map(find.__getitem__, actual), np.intp)
    if wanted.max() < 0 and (as_number(predicted[0]) is None) != (as_number(actual[0]) is None):
        raise InputError(
            f"Predictions such as {predicted[0]!r} cannot be compared with labels such as "
            f"{actual[0]!r}. Give both as names, or both as numbers."
        )
    return np.fromiter(map(find.__getitem__, predicted), np.intp) == wanted


class _Finder(dict[Any, int]):
    """The column of each label, or -1: by its exact name, else by a spelling that fits only one."""

    def __init__(self, classes: tuple[str, ...], *, indices: bool = True) -> None:
        super().__init__(zip(classes, range(len(classes)), strict=True))
        keys = [self._key(name) for name in classes]
        uses = Counter(keys)
        self._loose = {key: column for column, key in enumerate(keys) if uses[key] == 1}
        if indices and all(isinstance(key, str) for key in keys):
            self._loose.update({column: column for column in range(len(classes))})

    def __missing__(self, label: Any) -> int:
        if label is None:
            return -1
        text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
        self[label] = self.get(text, self._loose.get(self._key(text), -1))
        return self[label]

    @staticmethod
    def _key(text: str) -> str | float:
        number, folded = as_number(text), normalize("NFKC", text).strip().casefold()
        return number if number is not None and np.isfinite(number) else folded
