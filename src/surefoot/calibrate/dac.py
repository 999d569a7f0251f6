"""Distance-aware calibration, DAC (Wang et al. 2024), on plain arrays of text embeddings."""

from typing import Any

import numpy as np

from surefoot._utils.labels import as_array
from surefoot.errors import InputError
from surefoot.metrics.neighbours import proximity
from surefoot.metrics.outcomes import checked_scores
from surefoot.scores import Scores

NEIGHBOURS = 5
SAME_CLASS = 0.05  # a tuned embedding this near to a base class's is taken to be that class


class DistanceAware:
    """Soften the predictions of classes that tuning moved away from the classes it was tuned on.

    It needs no labels, and never changes a prediction. Embeddings have a row for each class, and
    are scaled to unit length here.

    >>> dac = DistanceAware(frozen_base=[[1, 0]], tuned_base=[[1, 0]])
    >>> dac.scales(frozen=[[1, 0], [1, 1]], tuned=[[1, 0], [0, 1]]).round(2)
    array([1.  , 0.52])

    Args:
        frozen_base, tuned_base: The base classes' text embeddings before and after tuning.
        neighbours: K, the number of base classes that a class is compared with, if there are
            that many.
    """

    def __init__(self, frozen_base: Any, tuned_base: Any, *, neighbours: int = NEIGHBOURS) -> None:
        self.frozen_base, self.tuned_base = _paired(frozen_base, tuned_base)
        self.neighbours = neighbours

    def proximities(self, frozen: Any, tuned: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each class's textual proximity to the base classes, before and after tuning."""
        frozen, tuned = _paired(frozen, tuned)
        return (
            proximity(frozen, self.frozen_base, neighbours=self.neighbours),
            proximity(tuned, self.tuned_base, neighbours=self.neighbours),
        )

    def scales(self, frozen: Any, tuned: Any) -> np.ndarray:
        """(C,) what multiplies the logits of a row that predicts each class: 1 for a base class."""
        before, after = self.proximities(frozen, tuned)
        nearest = proximity(_unit(tuned, "tuned"), self.tuned_base, neighbours=1)
        return np.where(nearest > np.exp(-SAME_CLASS), 1.0, after / before)

    def transform(self, scores: Scores, frozen: Any, tuned: Any) -> Scores:
        """Calibrate the tuned model's scores, given the embeddings of their columns' classes."""
        scales = self.scales(frozen, tuned)
        if len(scales) != checked_scores(scores).n_classes:
            raise InputError(
                f"There are {len(scales)} text embeddings for {scores.n_classes} classes of scores."
            )
        return scale_rows(scores, scales[scores.predictions])


def scale_rows(scores: Scores, factors: np.ndarray) -> Scores:
    """Multiply each row's logits by its own positive factor."""
    logits = np.empty((len(scores), scores.n_classes), scores.dtype)
    column = factors.astype(scores.dtype)[:, None]
    # With the top logit at 0, rounding cannot bring another level with it.
    scores.map_chunks(
        lambda chunk, rows: np.multiply(chunk.shifted_logits(), column[rows], out=logits[rows])
    )
    return scores.with_logits(logits)


def _paired(frozen: Any, tuned: Any) -> tuple[np.ndarray, np.ndarray]:
    frozen, tuned = _unit(frozen, "frozen"), _unit(tuned, "tuned")
    if len(frozen) != len(tuned):
        raise InputError(
            f"There are {len(frozen)} frozen embeddings but {len(tuned)} tuned ones. "
            "Give both for the same classes, in the same order."
        )
    return frozen, tuned


def _unit(embeddings: Any, which: str) -> np.ndarray:
    rows = as_array(embeddings).astype(np.float64)
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"The {which} embeddings have shape {rows.shape}, not (classes, width).")
    lengths = np.linalg.norm(rows, axis=1)
    usable = np.isfinite(lengths) & (lengths > 0)
    if not usable.all():
        raise InputError(f"The {which} embedding at index {usable.argmin()} is zero or not finite.")
    return rows / lengths[:, None]
