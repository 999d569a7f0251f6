"""Explanations from the shape of the cloud of logits: a Gaussian cluster for each class.

A shift that adds noise keeps confidence high while it blurs the clusters, and one that shrinks the
logits does the reverse. Confidence alone sees neither.
"""

import numpy as np

from surefoot.estimate.auto.profile import Profile
from surefoot.estimate.auto.readings import TINY_SHARE, Readings, log_distance
from surefoot.estimate.auto.sample import QUIET, Sample, probabilities_of

MAX_CLASSES = 300  # the cost grows with the square of the classes
ROWS_PER_CLASS = 4  # fewer say too little about means and covariance
MAX_TIED = 0.1
STEPS = 8
FREE_STEPS = 5  # more let the clusters wander from their classes
MIN_RIDGE = 0.05  # of the mean variance; rows that average 0 leave the covariance singular
SEPARATIONS = (0.05, 2.0)  # limits on the clusters' distance apart, relative to the reference


def can_cluster(sample: Sample) -> bool:
    n_classes = sample.logits.shape[1]
    return n_classes <= MAX_CLASSES and len(sample) >= ROWS_PER_CLASS * n_classes


def is_censored(sample: Sample) -> bool:
    """Whether many logits are tied at the bottom of their rows, as when zeros were rounded.

    Such clusters are far from Gaussian, and only a reference can show how far that misleads.
    """
    lowest = sample.logits == sample.logits.min(axis=1, keepdims=True)
    return bool(lowest.mean() - 1 / lowest.shape[1] > MAX_TIED)


def with_free_clusters(readings: Readings, sample: Sample, correction: float = 1.0) -> Readings:
    """`readings`, with what clusters say that may lie anywhere. This needs no reference."""
    accuracy = min(_fit_freely(sample, readings.restored) * correction, 1.0)
    gain = accuracy - readings.accuracies["offset"]
    return readings.extended({"free clusters": accuracy}, {"gain from free clusters": gain})


def _fit_freely(sample: Sample, posterior: np.ndarray) -> float:
    for _ in range(FREE_STEPS):
        counts = posterior.sum(axis=0) + 1
        means = posterior.T @ sample.centred / counts[:, None]
        within = sample.covariance - (means.T * (counts / len(sample))) @ means
        posterior = _posterior(sample, means, within, counts)
    return float(sample.predicted(posterior).mean())


class Clusters:
    """The reference's class means and covariance, from which those of a test set are fitted."""

    def __init__(self, profile: Profile, labels: np.ndarray, shares: np.ndarray) -> None:
        sample = profile.sample
        members = np.eye(len(shares), dtype=np.float32)[labels]
        textbook = profile.margin * (np.eye(len(shares)) - 1 / len(shares)) + profile.base
        self.profile = profile
        self.means = (members.T @ sample.logits + textbook) / (profile.counts + 1)[:, None]
        scatter = sample.logits - self.means[labels]
        self.within = scatter.T @ scatter / len(labels)
        self.precision = np.linalg.inv(_ridged(self.within, len(labels)))
        # Real clusters are not Gaussian. The reference shows how far that misleads.
        accuracy, chance = np.mean(sample.predictions == labels), 1 / len(shares)
        self.correction = accuracy / max(self._fit(sample, sample.probabilities, shares), chance)
        self.free_correction = accuracy / max(_fit_freely(sample, sample.probabilities), chance)

    def added_to(self, readings: Readings, sample: Sample, expected: np.ndarray) -> Readings:
        """`readings`, with what both these clusters and free ones say."""
        modelled = self._fit(sample, readings.restored, expected + TINY_SHARE)
        accuracy, covariance = min(modelled * self.correction, 1.0), sample.covariance
        centred = self.means - readings.shares @ self.means
        foreseen = self.within + (centred.T * readings.shares) @ centred
        lengths = np.linalg.norm(covariance) * np.linalg.norm(foreseen) + QUIET**2
        residual = sample.mean - readings.shares @ self.means
        noise = 1 / len(sample) + self.profile.noise(readings.shares)
        signs = {
            "gain from clusters": accuracy - readings.accuracies["offset"],
            "whitened drift": log_distance(
                residual @ self.precision @ residual / (len(expected) - 1), noise
            ),
            "reshaping": log_distance(
                1 - np.vdot(covariance, foreseen) / lengths, noise * len(expected) / 4
            ),
        }
        readings = readings.extended({"clusters": accuracy}, signs)
        return with_free_clusters(readings, sample, self.free_correction)

    def _fit(self, sample: Sample, posterior: np.ndarray, expected: np.ndarray) -> float:
        """The accuracy, by EM for these means, moved and scaled together, and any covariance."""
        rows = len(sample)
        for _ in range(STEPS):
            shares = (posterior.sum(axis=0) + expected) / (rows + 1)
            moments = posterior.T @ sample.centred / rows
            means = self.means - shares @ self.means
            between = shares @ np.square(means).sum(axis=1) + QUIET**2
            means *= np.clip(np.vdot(moments, means) / between, *SEPARATIONS)
            explained = moments.T @ means + means.T @ moments - (means.T * shares) @ means
            posterior = _posterior(sample, means, sample.covariance - explained, expected)
        return float(sample.predicted(posterior).mean())


def _posterior(
    sample: Sample, means: np.ndarray, within: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """(N, C) the chance that each row belongs to each of Gaussians that share a covariance."""
    weights = np.linalg.solve(_ridged(within, len(sample)), means.T)
    bias = np.log(sizes) - np.einsum("ij,ji->i", means, weights) / 2
    logits = (weights.T.astype(np.float32) @ sample.centred.T).T
    return probabilities_of(logits + bias.astype(np.float32))


def _ridged(covariance: np.ndarray, rows: int) -> np.ndarray:
    size = len(covariance)
    ridge = (MIN_RIDGE + size / rows) * np.trace(covariance) / size + QUIET
    return covariance + ridge * np.eye(size)
