"""Row-wise arithmetic on one chunk of a matrix, whether its rows or its columns are contiguous."""

from typing import Literal

import numpy as np

NARROW = 48  # with fewer classes, NumPy reduces rows faster when columns are contiguous


def layout(n_classes: int) -> Literal["C", "F"]:
    """The memory order in which chunks are worked on."""
    return "F" if n_classes < NARROW else "C"


def row_tops(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first column with each row's largest value, and that value. NaN counts as largest."""
    if layout(block.shape[1]) == "C":
        columns = block.argmax(axis=1)
        return columns, pick(block, columns)
    # Ten times as fast as argmax, which pays a call for each row.
    top = block.max(axis=1)
    countdown = np.arange(block.shape[1], 0, -1, dtype=np.uint8)
    return block.shape[1] - ((block == top[:, None]).view(np.uint8) * countdown).max(axis=1), top


def row_sums(block: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", block) if block.flags.c_contiguous else block.sum(axis=1)


def row_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)


def column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


def flat_cells(block: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Where one column of each row lies in `block.ravel("A")`."""
    if block.flags.f_contiguous:
        return columns * len(block) + np.arange(len(block))
    return columns + np.arange(0, block.size, block.shape[1])


def pick(block: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One value from each row."""
    if not block.flags.forc:
        return block[np.arange(len(block)), columns]
    return block.ravel("A").take(flat_cells(block, columns))


def normalise(weights: np.ndarray) -> np.ndarray:
    """Scale rows to sum to 1, in place."""
    weights *= (1 / row_sums(weights))[:, None]
    return weights


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, in float32. A row of zeros stays so."""
    rows = np.asarray(rows, np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows / np.maximum(lengths, np.finfo(np.float32).tiny)


def softmax(shifted: np.ndarray) -> np.ndarray:
    """Probabilities from logits whose rows peak at or near 0, in place."""
    return normalise(np.exp(shifted, out=shifted))


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
