"""How near each image is to a labelled one, by random walks between similar images."""

import numpy as np

from surefoot.adapt.neighbours import nearest

NEIGHBOURS = 10
DAMPING = 0.9  # the chance that a walk takes another step
STEPS = 30


def visit_rates(points: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """How often a walk from each unit row ends at a seed, as a multiple of the usual.

    Args:
        seeds: (rows, classes), 1 where a row is known to be of a class.
    """
    from scipy import sparse

    found, similarity = (part[:, 1:] for part in nearest(points, points, NEIGHBOURS + 1))
    count, degree = found.shape
    starts = np.arange(0, count * degree + 1, degree)
    edges = sparse.csr_array((similarity.clip(1e-3).ravel(), found.ravel(), starts), (count, count))
    edges = edges + edges.T
    step = sparse.diags_array(DAMPING / edges.sum(axis=1)) @ edges
    ends = seeds = seeds / seeds.sum(axis=0).clip(1)
    for _ in range(STEPS):
        ends = seeds + step @ ends
    # Walks spread thin over a class that fills much of the pool, though it is no less known.
    sizes = np.bincount(ends.argmax(axis=1), ends.any(axis=1), seeds.shape[1])
    total = ends @ np.maximum(sizes / (2 * np.median(sizes[sizes > 0])), 1)
    return (total / np.median(total[total > 0])).astype(np.float32)
