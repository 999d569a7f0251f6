"""Calibrated probabilities, written with everything else that the input file held."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from surefoot import progress
from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices
from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.scores.columns import kind_named
from surefoot.io.scores.files import KINDS
from surefoot.io.scores.score_file import ScoreFile
from surefoot.io.store import outputs
from surefoot.io.tables.arrays import write_npy, write_npz

ARRAY_SUFFIXES = (".npy", ".npz")
SUFFIXES = (*ARRAY_SUFFIXES, ".csv", ".tsv", ".parquet", ".jsonl")


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a place or a suffix that cannot be written, before the work is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(SUFFIXES)}.")
    outputs.check_output(path, inputs)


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
                yield block if file.single_column is None else block[:, file.single_column]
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
    read = file.table.array if file.archive is None else file.archive.__getitem__
    # Uncalibrated logits left beside the probabilities would be read in their place.
    arrays = {name: read(name) for name in file.other_columns if name not in KINDS}
    if file.scores.named and file.archive is None:
        _add(arrays, {"classes": np.array(file.scores.classes)}, file)
    return arrays if sets is None else _add(arrays, {"sets": sets}, file)


def _columns(file: ScoreFile, values: np.ndarray, sets: np.ndarray | None) -> dict[str, Any]:
    table, scored = file.table, set(file.score_columns)
    columns = {name: table.column(name) for name in table.names if name not in scored}
    _add(columns, dict(zip(_score_names(file, values.shape[1]), values.T, strict=True)), file)
    if sets is not None:
        classes = np.array(file.scores.classes)
        listed = [json.dumps(classes[row].tolist(), ensure_ascii=False) for row in sets]
        _add(columns, {"set": listed}, file)
    if file.archive is not None or not scored.intersection(table.names):
        return columns
    # The scores go where they stood.
    place = {name: index for index, name in enumerate(table.names)} | {"set": len(table.names)}
    first = place[file.score_columns[0]]
    return {name: columns[name] for name in sorted(columns, key=lambda n: place.get(n, first))}


def _score_names(file: ScoreFile, count: int) -> list[str]:
    """A table's own column names, unless they say "logit"."""
    own = list(file.score_columns)
    if file.archive is None and len(own) == count and kind_named(own[0]) != "logits":
        return own
    if count == 1:
        return ["probability" if file.single_column else "prob_0"]
    return [f"prob_{name}" for name in file.scores.classes]


def _add(columns: dict[str, Any], new: dict[str, Any], file: ScoreFile) -> dict[str, Any]:
    if taken := [name for name in new if name in columns]:
        raise InputError(f"The output needs the names {some(taken)}, which {file.path} uses.")
    columns.update(new)
    return columns
