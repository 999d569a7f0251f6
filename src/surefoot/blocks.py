"""Row-wise arithmetic on one chunk of a matrix, whether its rows or its columns are contiguous."""

import numpy as np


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


def softmax(shifted: np.ndarray) -> np.ndarray:
    """Probabilities from logits whose rows peak at or near 0, in place."""
    return normalise(np.exp(shifted, out=shifted))
