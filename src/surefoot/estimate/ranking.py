"""Scores that order test sets by accuracy without being accuracies."""

import math
from contextlib import nullcontext

import numpy as np
from threadpoolctl import threadpool_limits

from surefoot._utils.chunks import CHUNK_CELLS, row_slices, threaded_sum
from surefoot._utils.priors import PriorLike, parse_prior
from surefoot._utils.rows import row_dots, row_sums, softmax
from surefoot.estimate.base import Estimator, Reference, checked, class_shares
from surefoot.scores import Scores

GRAM_ROWS = 2048  # blocks this tall keep BLAS near its peak
FEW_BLOCKS = 3  # so few are summed on one thread
LOWEST_LOGIT = -30.0  # lower ones add nothing to PᵀP but slow subnormal products
MANO_SWITCH = 5.0  # the authors' threshold on the mean of -ln p


def nuclear_norm(
    scores: Scores, temperature: float = 1.0, *, prior: PriorLike | None = None
) -> float:
    """The sum of the singular values of the probability matrix P, scaled to [0, 1].

    It is high when predictions are both confident and spread evenly (Deng et al. 2023). With a
    `prior` π, it is that of P·diag(√π), which is 1 for confident predictions in those shares.

    >>> sure = Scores.from_probabilities(np.eye(2)[[0] * 9 + [1]])
    >>> round(nuclear_norm(sure), 3), round(nuclear_norm(sure, prior=[0.9, 0.1]), 3)
    (0.894, 1.0)
    """
    scores = checked(scores).scaled(temperature)
    shares = parse_prior("uniform" if prior is None else prior, scores.classes)
    roots = np.sqrt(shares)
    if len(scores) < scores.n_classes:
        singular = np.linalg.svd(softmax(scores.shifted_logits()) * roots, compute_uv=False)
    else:
        singular = np.sqrt(np.linalg.eigvalsh(_gram(scores) * np.outer(roots, roots)).clip(0))
    reachable = np.sort(shares)[-len(scores) :].sum()  # N rows can predict only N classes
    return min(float(singular.sum() / math.sqrt(len(scores) * reachable)), 1.0)


def _gram(scores: Scores) -> np.ndarray:
    def of_block(rows: slice) -> np.ndarray:
        shifted = scores[rows].shifted_logits()
        probabilities = softmax(np.maximum(shifted, LOWEST_LOGIT, out=shifted))
        return probabilities.T @ probabilities

    count = scores.n_classes
    blocks = row_slices(len(scores), count, max(GRAM_ROWS * count, CHUNK_CELLS))
    # BLAS threads of its own would spin against those that are working out the next softmax.
    with threadpool_limits(1, "blas") if len(blocks) > FEW_BLOCKS else nullcontext():
        return threaded_sum(of_block, blocks)


def dispersity(scores: Scores) -> float:
    """The entropy of the predicted classes over ln C: 0 for one class, 1 for an even spread."""
    shares = class_shares(checked(scores).predictions, scores.n_classes)
    shares = shares[shares > 0]
    return min(float(shares @ np.log(1 / shares)) / math.log(scores.n_classes), 1.0)


class RankingScore(Estimator):
    """An estimator whose number is no accuracy. It reads the scores as they are."""

    is_accuracy = False
    calibrates = False


class NuclearNorm(RankingScore):
    """`nuclear_norm`, which expects classes of equal size."""

    name = "nuclear-norm"

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return nuclear_norm(scores)


class Dispersity(RankingScore):
    """`dispersity`."""

    name = "dispersity"

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return dispersity(scores)


class NegativeEntropy(RankingScore):
    """The mean over rows of Σ p·ln p."""

    name = "negative-entropy"

    def as_fraction(self, score: float) -> float:
        return math.exp(score)

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        def total(chunk: Scores, rows: slice) -> float:
            shifted = chunk.shifted_logits()
            weights = np.exp(shifted)
            sums = row_sums(weights)
            return (row_dots(weights, shifted) / sums - np.log(sums)).sum(dtype=np.float64)

        return sum(scores.map_chunks(total)) / len(scores)


class MaNo(RankingScore):
    """The 4-norm mean of the normalised logits (Xie et al. 2024).

    Sharp scores are normalised by softmax and flat ones by its Taylor series. The reference, if
    any, decides which, so that every test set gets the same. The series is taken about each row's
    mean logit, since an offset such as CLIP's would otherwise change the score.
    """

    name = "mano"

    def _fit(self, reference: Reference) -> None:
        self.sharp_ = _is_sharp(reference.scores)

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        sharp = self.sharp_ if self.reference_ else _is_sharp(scores)

        def total(chunk: Scores, rows: slice) -> float:
            shifted = chunk.shifted_logits()
            if sharp:
                normalised = softmax(shifted)
            else:
                centred = np.maximum(shifted, LOWEST_LOGIT)
                centred -= centred.mean(axis=1, keepdims=True)
                series = centred + centred**2 / 2
                series -= series.min(axis=1, keepdims=True) - 1e-12  # a tied row becomes uniform
                normalised = series / row_sums(series)[:, None]
            return np.square(np.square(normalised)).sum(dtype=np.float64)

        return (sum(scores.map_chunks(total)) / (len(scores) * scores.n_classes)) ** 0.25


def _is_sharp(scores: Scores) -> bool:
    gaps = sum(scores.map_chunks(lambda chunk, _: -chunk.shifted_logits().sum(dtype=np.float64)))
    mean_gap = gaps / (len(scores) * scores.n_classes)
    return bool(mean_gap - np.log(scores.confidence).mean() > MANO_SWITCH)
