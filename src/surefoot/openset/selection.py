"""Choosing the images whose labels would help most."""

import numpy as np

from surefoot._utils.rows import unit
from surefoot.scores import Scores

MAX_CANDIDATES = 2000
SHARPNESS = 1.5
MIN_DOUBT = 0.1  # a sure answer far from every example may still be wrong


def choose_to_label(
    images: np.ndarray, examples: np.ndarray, scores: Scores, count: int
) -> np.ndarray:
    """Up to `count` rows of `images`, the best first. Both arrays are projected by one `Space`.

    Each choice is the image that best stands for the doubtful images that no label is near.
    """
    images = unit(images)
    doubt = (MIN_DOUBT + 1 - scores.confidence).astype(np.float32)
    # cover[j, i] is what a label for image j would do for image i.
    cover = doubt * np.exp(SHARPNESS * (images @ images.T - 1))
    covered = doubt * np.exp(SHARPNESS * ((images @ examples.T).max(axis=1, initial=-1) - 1))
    gains = np.maximum(cover - covered, 0).sum(axis=1)
    chosen: list[int] = []
    while len(chosen) < count and gains.max() > 1e-5:
        best = int(gains.argmax())
        # Gains only fall, so a fresh gain that still leads is the true best.
        gains[best] = np.maximum(cover[best] - covered, 0).sum()
        if gains[best] >= gains.max():
            chosen.append(best)
            covered, gains[best] = np.maximum(covered, cover[best]), 0
    return np.array(chosen, np.int64)


def likeliest_of_unseen(scores: Scores, labelled: np.ndarray) -> np.ndarray:
    """For each class that no `labelled` row has, the row most likely to be one. The best first.

    Coverage passes over a class of a few images, whose label would do little for the others.
    """
    (unseen,) = np.nonzero(
        np.bincount(scores.predictions[labelled], minlength=scores.n_classes) == 0
    )

    def best(chunk: Scores, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        chances = chunk.probabilities[:, unseen] * ~labelled[rows, None]
        return rows.start + chances.argmax(axis=0), chances.max(axis=0)

    rows, chances = map(np.array, zip(*scores.map_chunks(best), strict=True))
    winners = rows[chances.argmax(axis=0), np.arange(len(unseen))]
    return winners[np.argsort(-chances.max(axis=0), kind="stable")]
