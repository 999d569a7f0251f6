"""Crops as the head sees them: each blended with the others of its burst."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from surefoot._utils.chunks import row_slices
from surefoot.classifier.image_set import IMAGES_AT_ONCE, Batch, ImageSet
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import Picture

# Of a crop's features, this much is its burst's mean. That evens out pose and poor crops, which
# otherwise outweigh the species.
BLEND = 0.75


class BurstSet(ImageSet):
    """Crops whose features are blended within each of `bursts`.

    Args:
        weights: Of each crop in its burst's mean.
    """

    def __init__(
        self, names: Sequence[str], pictures: list[Picture], bursts: np.ndarray, weights: np.ndarray
    ) -> None:
        super().__init__(names, pictures)
        self._bursts = np.unique(bursts, return_inverse=True)[1]
        self._shares = weights / np.bincount(self._bursts, weights)[self._bursts]

    def batches(self, encoder: Encoder, rows: np.ndarray, hold: np.ndarray) -> Iterator[Batch]:
        rows = np.sort(rows)
        for run in row_slices(len(rows), 1, IMAGES_AT_ONCE):
            (whole,) = np.nonzero(np.isin(self._bursts, self._bursts[rows[run]]))
            batch = Batch.joined(list(super().batches(encoder, whole, hold[:0])))
            if not len(batch.rows):
                continue
            bursts = np.unique(self._bursts[batch.rows], return_inverse=True)[1]
            shares = self._shares[batch.rows].astype(np.float32)
            means = sparse.csr_array((shares, (bursts, np.arange(len(bursts)))))
            views = {
                view: (1 - BLEND) * features + BLEND * (means @ features)[bursts]
                for view, features in batch.views.items()
            }
            yield Batch(batch.rows, batch.digests, views).take(np.isin(batch.rows, rows[run]))
