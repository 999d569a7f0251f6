"""How far rows lie from the nearest row of the reference, which a new class mix cannot raise."""

import numpy as np

from surefoot._utils.rows import row_dots
from surefoot.estimate.auto.sample import QUIET, Sample

GALLERY_ROWS = 600
QUERY_ROWS = 300
TOUCHING = 0.01  # added to each cosine distance; keeps the ratios finite
NEAREST = -0.5  # only copies of the reference's own rows come closer, in log ratio


class Neighbours:
    """The directions of some of the reference's logits."""

    def __init__(self, reference: Sample) -> None:
        self.gallery = _directions(_spread_rows(reference, GALLERY_ROWS))
        cosines = self.gallery @ self.gallery.T
        np.fill_diagonal(cosines, -1)
        self.usual = _mean_distance(cosines)

    def features(self, sample: Sample, offsets: np.ndarray) -> dict[str, float]:
        """The log of the mean distance over the reference's own, with and without `offsets`."""
        logits = _spread_rows(sample, QUERY_ROWS)

        def distance(rows: np.ndarray) -> float:
            mean = _mean_distance(_directions(rows) @ self.gallery.T)
            return max(float(np.log(mean / self.usual)), NEAREST)

        return {
            "distance": distance(logits),
            "restored distance": distance(logits - offsets.astype(np.float32)),
        }


def _spread_rows(sample: Sample, limit: int) -> np.ndarray:
    """Rows at even ranks of length, so that their order in the file does not matter."""
    ranks = np.linspace(0, len(sample) - 1, min(limit, len(sample))).round().astype(int)
    return sample.logits[sample.energy.argsort()[ranks]]


def _directions(logits: np.ndarray) -> np.ndarray:
    return logits / np.sqrt(row_dots(logits, logits) + QUIET**2)[:, None]


def _mean_distance(cosines: np.ndarray) -> float:
    return 1 + TOUCHING - float(cosines.max(axis=1).mean())
