"""How near each row lies to known data, and the calibration error that depends on it."""

from typing import Any

import numpy as np

from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices
from surefoot._utils.labels import as_array, row_name
from surefoot.errors import InputError
from surefoot.metrics.binned import ece_of
from surefoot.metrics.bins import Totals, bin_index, width_index
from surefoot.metrics.outcomes import Outcomes, outcomes
from surefoot.scores import Scores


def proximity(embeddings: Any, reference: Any = None, *, neighbours: int = 5) -> np.ndarray:
    """(N,) exp(−mean Euclidean distance to the nearest rows of `reference`).

    Without a reference, each row is compared with the other rows of `embeddings`.
    """
    queries = as_array(embeddings)
    known = np.asarray(queries if reference is None else as_array(reference), np.float64)
    if queries.ndim != 2 or known.shape[1:] != queries.shape[1:]:
        raise InputError(f"Embeddings of shapes {queries.shape} and {known.shape} do not match.")
    count = min(neighbours, len(known) - (reference is None))
    if count < 1:
        raise InputError("Proximity needs at least one neighbour.")
    lengths = np.square(known).sum(axis=1)
    distances = np.empty(len(queries))
    for rows in row_slices(len(queries), len(known), LARGE_CHUNK_CELLS):
        block = queries[rows].astype(np.float64)
        squares = -2 * block @ known.T + lengths
        if reference is None:
            np.fill_diagonal(squares[:, rows], np.inf)
        nearest = np.partition(squares, count - 1, axis=1)[:, :count]
        nearest += np.square(block).sum(axis=1, keepdims=True)
        distances[rows] = np.sqrt(np.maximum(nearest, 0)).mean(axis=1)
    return np.exp(-distances)


def piece(
    scores: Scores | Outcomes,
    labels: Any = None,
    bins: int = 10,
    *,
    proximity: Any,
    proximity_bins: int = 10,
) -> float:
    """Proximity-informed ECE (Xiong et al. 2023): confidence bins split by proximity quantile."""
    seen = outcomes(scores, labels)
    band = bin_index(checked_proximity(proximity, len(seen)), proximity_bins, "mass")
    index = band * bins + width_index(seen.confidence, bins)
    return float(ece_of(Totals.of(seen, index, (proximity_bins * bins,))))


def checked_proximity(proximity: Any, rows: int) -> np.ndarray:
    """One finite number for each row."""
    values = as_array(proximity).astype(np.float64).ravel()
    if len(values) != rows:
        raise InputError(f"There are {rows} rows of scores but {len(values)} proximities.")
    if not np.isfinite(values).all():
        raise InputError(
            f"The proximity in {row_name(np.isfinite(values).argmin())} is not finite."
        )
    return values
