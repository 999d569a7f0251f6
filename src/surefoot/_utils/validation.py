"""The checks that a matrix of scores passes once, when `Scores` is made."""

from typing import Any, NoReturn

import numpy as np

from surefoot._utils.chunks import row_slices, threaded_map
from surefoot._utils.labels import as_array, row_name
from surefoot._utils.rows import layout, row_sums, row_tops
from surefoot.errors import InputError

SLACK = 0.02  # covers bfloat16 sums, and a few classes rounded to two decimals
ROUNDING = 0.005  # the most that rounding to two decimals moves one probability
MAX_ROUNDED_AWAY = 0.5  # a row that lost more than half its mass says too little


def as_matrix(scores: Any, kind: str) -> np.ndarray:
    """A float matrix with a column for each class. One column is the second class of two."""
    values = as_array(scores)
    if values.dtype.kind == "c":
        raise InputError("Scores must be real numbers, not complex.")
    if values.dtype.kind != "f":
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"Scores must be numbers: {error}.") from error
    if values.ndim not in (1, 2):
        raise InputError(f"Scores must have the shape (rows, classes), not {values.shape}.")
    if values.size == 0:
        raise InputError(f"The scores have no {'columns' if len(values) else 'rows'}.")
    if values.ndim == 1 or values.shape[1] == 1:
        second = values.reshape(-1).astype(np.float64)
        first = np.zeros_like(second) if kind == "logits" else 1 - second
        return np.stack([first, second], axis=1)
    return values


def checked_top(values: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The column and the value of each row's largest score, from the pass that checks them."""
    columns = np.empty(len(values), np.intp)
    top = np.empty(len(values), np.float32 if values.dtype == np.float32 else np.float64)

    def check(rows: slice) -> None:
        block = np.asarray(values[rows], top.dtype, layout(values.shape[1]))
        columns[rows], top[rows] = row_tops(block)
        if not np.isfinite(top[rows]).all():
            row = rows.start + np.flatnonzero(~np.isfinite(top[rows]))[0]
            causes = {np.inf: "a score is +inf", -np.inf: "every score is -inf"}
            _refuse(row, causes.get(float(top[row]), "a score is NaN or missing"))
        if kind == "probabilities":
            _check_probabilities(block, top[rows], rows.start)

    threaded_map(check, row_slices(*values.shape))
    return columns, top


def _check_probabilities(block: np.ndarray, top: np.ndarray, first_row: int) -> None:
    # Half precision stores 1.00001 as 1.001 at worst.
    if block.min() < -1e-3 or top.max() > 1 + 1e-3:
        row, column = np.argwhere((block < -1e-3) | (block > 1 + 1e-3))[0]
        _refuse(first_row + row, f"{block[row, column]:g} is not a probability. Are these logits?")
    totals = row_sums(block)
    suspects = np.flatnonzero(np.abs(totals - 1) > SLACK)
    if len(suspects):
        thousandths = block[suspects] * 1000
        rounded = (np.abs(thousandths - thousandths.round()) < 1e-3).all(axis=1)
        allowed = min(ROUNDING * block.shape[1], MAX_ROUNDED_AWAY) + 1e-6
        wrong = suspects[~rounded | (np.abs(totals[suspects] - 1) > allowed)]
        if len(wrong):
            _refuse(first_row + wrong[0], f"the probabilities sum to {totals[wrong[0]]:.4g}, not 1")


def _refuse(row: int | np.integer, cause: str) -> NoReturn:
    raise InputError(f"In {row_name(row)}, {cause}{'' if cause.endswith('?') else '.'}")
