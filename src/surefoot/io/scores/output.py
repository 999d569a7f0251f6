"""Calibrated probabilities, written with everything else that the input file held."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from surefoot import progress
from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices
from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.scores.columns import kind_named
from surefoot.io.scores.files import KINDS, ScoreFile
from surefoot.io.store import outputs
from surefoot.io.tables.arrays import Archive, write_npy, write_npz

ARRAY_SUFFIXES = (".npy", ".npz")
SUFFIXES = (*ARRAY_SUFFIXES, ".csv", ".tsv", ".parquet", ".jsonl")


def check_output(path: Path) -> None:
    """Refuse a place or a suffix that cannot be written, before the work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(SUFFIXES)}.")
    outputs.check_output(path)


def write_probabilities(
    file: ScoreFile,
    probabilities: Callable[[slice], np.ndarray],
    path: Path,
    sets: np.ndarray | None = None,
) -> list[str]:
    """Write `probabilities(rows)` for every row of `file`. NumPy files are streamed.

    Returns:
        The names in `file` that the format of `path` has no room for.
    """

    def blocks() -> Iterator[np.ndarray]:
        with progress.task("Calibrating", len(file.scores)) as advance:
            for rows in row_slices(len(file.scores), file.scores.n_classes, LARGE_CHUNK_CELLS):
                block = probabilities(rows)
                yield block[:, 1] if file.single_column else block
                advance(len(block))

    if path.suffix.lower() == ".npy":
        write_npy(path, blocks(), len(file.scores))
        return file.other_columns
    if path.suffix.lower() == ".npz":
        write_npz(path, "probabilities", blocks(), len(file.scores), _other_arrays(file, sets))
        return [name for name in file.other_columns if name in KINDS]
    from surefoot.io.tables.files import write_table

    columns = _columns(file, np.concatenate(list(blocks())).reshape(len(file.scores), -1), sets)
    write_table(columns, path)
    return [name for name in file.other_columns if name not in (*columns, "classes")]


def _other_arrays(file: ScoreFile, sets: np.ndarray | None) -> dict[str, np.ndarray]:
    source, arrays = file.source, {}
    # Uncalibrated logits left beside the probabilities would be read in their place.
    for name in (name for name in file.other_columns if name not in KINDS):
        arrays[name] = source[name] if isinstance(source, Archive) else source.array(name)  # type: ignore[union-attr]
    if file.scores.named and not isinstance(source, Archive):
        _add(arrays, {"classes": np.array(file.scores.classes)}, file)
    return arrays if sets is None else _add(arrays, {"sets": sets}, file)


def _columns(file: ScoreFile, values: np.ndarray, sets: np.ndarray | None) -> dict[str, Any]:
    source, columns = file.source, dict[str, Any]()
    if isinstance(source, Archive):
        for name in (name for name in file.other_columns if name != "classes"):
            if source[name].shape in ((len(values),), (len(values), 1)):
                columns[name] = source[name].ravel()
    elif source is not None:
        columns = {name: source.column(name) for name in file.other_columns}
    _add(columns, dict(zip(_score_names(file, values.shape[1]), values.T, strict=True)), file)
    if sets is not None:
        classes = np.array(file.scores.classes)
        listed = [json.dumps(classes[row].tolist(), ensure_ascii=False) for row in sets]
        _add(columns, {"set": listed}, file)
    if source is None or isinstance(source, Archive):
        return columns
    # The scores go where they stood.
    place = {name: index for index, name in enumerate(source.names)} | {"set": len(source.names)}
    first = place[file.score_columns[0]]
    return {name: columns[name] for name in sorted(columns, key=lambda n: place.get(n, first))}


def _score_names(file: ScoreFile, count: int) -> list[str]:
    """A table's own column names, unless they say "logit"."""
    own = list(file.score_columns)
    if (
        not isinstance(file.source, Archive)
        and len(own) == count
        and kind_named(own[0]) != "logits"
    ):
        return own
    return ["probability"] if count == 1 else [f"prob_{name}" for name in file.scores.classes]


def _add(columns: dict[str, Any], new: dict[str, Any], file: ScoreFile) -> dict[str, Any]:
    if taken := [name for name in new if name in columns]:
        raise InputError(f"The output needs the names {some(taken)}, which {file.path} uses.")
    columns.update(new)
    return columns
