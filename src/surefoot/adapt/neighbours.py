"""Searches among the points of a `Space`."""

import numpy as np

from surefoot._utils.chunks import LARGE_CHUNK_CELLS, row_slices

LINKS = 9  # for each point, itself included: enough to join the frames of a burst
# Similarities above which two images are as good as one, and are frames of one scene.
NEAR_COPY = 0.95
BURST = 0.8


def nearest(rows: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's `count` most similar rows of `among`, best first: positions and similarities."""
    found = np.empty((len(rows), min(count, len(among))), int)
    values = np.empty(found.shape, np.float32)
    for run in row_slices(len(rows), max(len(among), 1), 2 * LARGE_CHUNK_CELLS):
        similarity = rows[run] @ among.T
        every = np.arange(len(similarity))
        # For so few, repeated maxima are several times as fast as a partition.
        for rank in range(found.shape[1]):
            found[run, rank] = best = similarity.argmax(axis=1)
            values[run, rank] = similarity[every, best]
            similarity[every, best] = -np.inf
    return found, values


def linked_groups(
    found: np.ndarray, linked: np.ndarray, given: np.ndarray | None = None
) -> np.ndarray:
    """A number for each connected component of a neighbour graph.

    Args:
        found: (rows, k) from `nearest`, of the rows among themselves.
        linked: (rows, k) which of those are edges.
        given: Groups of the first rows, which stay together too.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    given = np.zeros(0, int) if given is None else given
    _, first, group_of = np.unique(given, return_index=True, return_inverse=True)
    starts = np.r_[np.nonzero(linked)[0], np.arange(len(given))]
    ends = np.r_[found[linked], first[group_of]]
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), (len(found),) * 2)
    return connected_components(graph, directed=False)[1]


def group_means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, width) the mean row of each of the groups, which are numbered from 0."""
    from scipy.sparse import csr_array

    sizes = np.bincount(groups).astype(np.float32)
    cells = groups, np.arange(len(groups))
    return csr_array((1 / sizes[groups], cells), (len(sizes), len(groups))) @ rows


def independence(groups: np.ndarray) -> np.ndarray:
    """What each row counts for. The frames of a burst are partly one observation."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return sizes[group_of].astype(np.float32) ** -0.5


def bursts_of(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's group of near copies, and its burst."""
    found, similarity = nearest(points, points, LINKS)
    return linked_groups(found, similarity > NEAR_COPY), linked_groups(found, similarity > BURST)
