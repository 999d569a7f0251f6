"""Images as a program holds them: alone, in lists and batches, or in data frames and data sets."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from surefoot._utils.labels import as_array, some
from surefoot.errors import InputError
from surefoot.io.tables.columns import FILES, GROUPS, LABELS
from surefoot.io.tables.table import loose


def is_frame(source: Any) -> bool:
    """Whether `source` has named columns, as in pandas, Polars, Arrow or `datasets`."""
    return hasattr(source, "column_names") or hasattr(source, "columns")


def images_in(source: Any) -> list[Any]:
    """The paths and images that `source` holds, or is."""
    if is_frame(source):
        return _column(source, ("image", *FILES), "images")
    if isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "getpixel"):
        return [source]
    if getattr(source, "ndim", 1) > 1:
        batch = as_array(source)
        # (3, H, W) is far more often one image than three.
        single = batch.ndim == 2 or (batch.ndim == 3 and (batch.shape[2] <= 4 or len(batch) == 3))
        return [source] if single else list(source)
    if not isinstance(source, Iterable):
        raise InputError(f"A {type(source).__name__} is neither a folder nor images.")
    return list(source)


def labelled_in(frame: Any) -> tuple[list[Any], list[Any], list[Any]]:
    """A data frame's images, labels and groups."""
    images = images_in(frame)
    return images, _column(frame, LABELS, "labels"), _column(frame, GROUPS) or [None] * len(images)


def name_images(images: Iterable[Any], first: int = 0) -> tuple[list[str], dict[str, Any]]:
    """Each one's path, or else its row number; and by that name, those that have no file."""
    names, in_memory = [], {}
    for row, image in enumerate(images, first):
        if isinstance(image, Mapping):  # how `datasets` stores an image
            image = image.get("bytes") or image.get("path")
        if isinstance(image, str | os.PathLike):
            names.append(os.fspath(image))
            continue
        if isinstance(image, bytearray | memoryview):
            image = bytes(image)
        elif hasattr(image, "detach"):  # a tensor, whose channels usually come first
            image = as_array(image)
            image = np.moveaxis(image, 0, 2) if image.ndim == 3 and image.shape[2] > 4 else image
        names.append(str(row))
        in_memory[str(row)] = image
    return names, in_memory


def _column(frame: Any, wanted: Sequence[str], required: str | None = None) -> list[Any]:
    columns = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    have = {loose(str(name)): name for name in columns}
    name = next((have[key] for key in map(loose, wanted) if key in have), None)
    if name is None:
        if required:
            raise InputError(
                f"Call the column of {required} {wanted[0].removeprefix('true_')!r}. "
                f"The data has {some(list(map(str, columns)))}."
            )
        return []
    feature = frame.features[name] if hasattr(frame, "cast_column") else None
    if hasattr(feature, "decode"):  # as files, a data set's images take a fraction of the memory
        frame = frame.cast_column(name, type(feature)(decode=False))  # type: ignore[call-arg]
    cells = frame[name].to_pylist() if hasattr(frame[name], "to_pylist") else list(frame[name])
    if classes := getattr(feature, "names", None):
        return [classes[k] if isinstance(k, int | np.integer) and k >= 0 else None for k in cells]
    return cells
