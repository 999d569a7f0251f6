"""Class names, and labels in any of their usual forms as column indices."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from surefoot.errors import InputError

NAMES_IN_A_MESSAGE = 8
_GAPS = re.compile(r"[\s_]+")
_UNSEEN = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_ZERO_DECIMALS = re.compile(r"^(-?\d+)[.,]0{1,2}$")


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
    if "_" in text:  # Python would read 1_2 as 12
        return None
    try:
        return float({"true": "1", "false": "0"}.get(text.strip().lower(), text))
    except ValueError:
        return None


def tidy(label: str) -> str:
    """Typing leaves spaces around a label, and systems differ in how they compose accents."""
    return normalize("NFC", _UNSEEN.sub("", label).replace("\N{NO-BREAK SPACE}", " ").strip())


def label_key(label: str) -> str:
    """Equal for two spellings of one class: `Red deer` and `red_deer `, or `1` and `1.0`."""
    words = _GAPS.sub(" ", normalize("NFKC", tidy(label)).casefold()).strip()
    return _ZERO_DECIMALS.sub(r"\1", words.removesuffix(".") or words)


def match_label(label: str, classes: Sequence[str]) -> str | None:
    """The class that `label` means: the one so named, or else the only one spelled like it."""
    column = _Finder(tuple(classes), indices=False)[label]
    return classes[column] if column >= 0 else None


def match_labels(labels: Sequence[str], classes: Sequence[str] = ()) -> list[str]:
    """One spelling for each class: that in `classes`, or else the most usual one. "" stays."""
    find = _Finder(tuple(classes), indices=False)
    usual: dict[str, str] = {}
    for label, _ in Counter(map(tidy, labels)).most_common():
        usual.setdefault(label_key(label), label)
    spelled = {
        label: classes[find[label]] if find[label] >= 0 else usual[label_key(label)]
        for label in set(labels)
    }
    return [spelled[label] for label in labels]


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


def encode_some(labels: Sequence[str], classes: tuple[str, ...]) -> np.ndarray:
    """Column indices for labels as text, with -1 for those that name no class."""
    return np.fromiter(map(_Finder(classes).__getitem__, labels), np.intp, len(labels))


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
        keys = [_spelling(name) for name in classes]
        uses = Counter(keys)
        self._loose = {key: column for column, key in enumerate(keys) if uses[key] == 1}
        if indices and all(isinstance(key, str) for key in keys):
            self._loose.update({column: column for column in range(len(classes))})

    def __missing__(self, label: Any) -> int:
        if label is None:
            return -1
        text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
        self[label] = self.get(text, self._loose.get(_spelling(text), -1))
        return self[label]


def _spelling(label: str) -> str | float:
    """`label_key`, but a spreadsheet may also have turned `001` into `1`."""
    number = as_number(label)
    return number if number is not None and np.isfinite(number) else label_key(label)
