"""What the logits would look like if only the class mix had changed."""

from functools import cached_property

import numpy as np

from surefoot._utils.rows import pick, row_dots
from surefoot.estimate.auto.sample import QUIET, Sample

EVEN_ODDS = 1.2  # shares stay even until they depart from it by this much more than chance would


def smoothed_shares(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Class shares, pulled towards even by as much as sampling explains (James and Stein)."""
    excess = np.bincount(labels, minlength=n_classes) / len(labels) - 1 / n_classes
    chance = EVEN_ODDS * (1 - 1 / n_classes) / len(labels)
    kept = min(1 - chance / max(float(excess @ excess), chance), len(labels) / (len(labels) + 1))
    return 1 / n_classes + kept * excess


class Profile:
    """Means of the logits, their energy and the confidence, under any mix of the classes.

    Each class has its labelled rows and one textbook row, in which its own logit stands a margin
    above equal others. Without labels there is only the textbook row, sized to fit the sample.
    """

    def __init__(self, sample: Sample, labels: np.ndarray | None = None) -> None:
        n_classes = sample.logits.shape[1]
        self.sample, self.labels = sample, labels
        self.counts, self.base = np.zeros(n_classes), np.zeros(n_classes)
        if labels is None:
            own_logit = row_dots(sample.logits, sample.probabilities)
        else:
            own_logit = pick(sample.logits, labels)
        self.margin = float(own_logit.mean()) * n_classes / (n_classes - 1)
        if labels is not None:
            self.counts += np.bincount(labels, minlength=n_classes)
            self.base = sample.mean - self.margin * (self.counts / len(labels) - 1 / n_classes)
        self.energy = self._by_class(sample.energy)
        self.confidence = self._by_class(sample.confidence)

    def mean(self, shares: np.ndarray) -> np.ndarray:
        """(C,) the mean logits when the classes come in these shares."""
        weights = shares / (self.counts + 1)
        mean = self.margin * (weights - weights.mean()) + weights.sum() * self.base
        if self.labels is not None:
            mean += weights[self.labels].astype(np.float32) @ self.sample.logits
        return mean

    @cached_property
    def class_means(self) -> np.ndarray:
        """(C, C) the mean logits of each class."""
        identity = np.eye(len(self.counts), dtype=np.float32)
        sums = self.margin * (identity - 1 / len(identity)) + self.base
        if self.labels is not None:
            sums += identity[self.labels].T @ self.sample.logits
        return sums / (self.counts + 1)[:, None]

    def spread(self, shares: np.ndarray) -> float:
        """The root of the logits' total variance."""
        mean = self.mean(shares)
        return float(np.sqrt(max(shares @ self.energy - mean @ mean, 0) + QUIET))

    def noise(self, shares: np.ndarray) -> float:
        """The variance of `mean`, as a multiple of one row's."""
        return 0.0 if self.labels is None else float(shares**2 @ (1 / (self.counts + 1)))

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        sums = 0 if self.labels is None else np.bincount(self.labels, values, len(self.counts))
        return (sums + values.mean()) / (self.counts + 1)
