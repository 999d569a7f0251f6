"""A further explanation, from the shape of the cloud of logits: a Gaussian cluster for each class.

A shift that adds noise keeps confidence high while it blurs the clusters, and one that shrinks the
logits does the reverse. Confidence alone sees neither.
"""

from dataclasses import replace

import numpy as np

from surefoot.estimate.auto.profile import Profile
from surefoot.estimate.auto.readings import (
    TINY_SHARE,
    Readings,
    accuracy_at_shares,
    log_distance,
)
from surefoot.estimate.auto.sample import QUIET, Sample, probabilities_of

MOST_CLASSES = 300  # the cost grows with the square of the classes
ROWS_PER_CLASS = 4  # fewer say too little about means and covariance
STEPS = 8
LEAST_RIDGE = 0.05  # of the mean variance; rows that average 0 leave the covariance singular
SEPARATIONS = (0.05, 2.0)  # limits on the clusters' distance apart, relative to the reference


def can_cluster(sample: Sample) -> bool:
    n_classes = sample.logits.shape[1]
    return n_classes <= MOST_CLASSES and len(sample) >= ROWS_PER_CLASS * n_classes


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
        modelled = self._fit(sample, sample.probabilities, shares)[0]
        self.correction = np.mean(sample.predictions == labels) / max(modelled, 1 / len(shares))

    def added_to(
        self, readings: Readings, sample: Sample, trained: np.ndarray, expected: np.ndarray
    ) -> Readings:
        """`readings`, with what the clusters say."""
        start = probabilities_of(sample.logits - readings.offsets.astype(np.float32))
        accuracy, shares, covariance = self._fit(sample, start, expected + TINY_SHARE)
        accuracy = min(accuracy * self.correction, 1.0)
        centred = self.means - readings.shares @ self.means
        foreseen = self.within + (centred.T * readings.shares) @ centred
        lengths = np.linalg.norm(covariance) * np.linalg.norm(foreseen) + QUIET**2
        residual = sample.mean - readings.shares @ self.means
        noise = 1 / len(sample) + self.profile.noise(readings.shares)
        accuracies = {
            "clusters": accuracy,
            "cluster shares": accuracy_at_shares(sample, np.log(shares / trained), shares),
        }
        signs = {
            "gain from clusters": accuracy - readings.accuracies["offset"],
            "whitened drift": log_distance(
                residual @ self.precision @ residual / (len(shares) - 1), noise
            ),
            "reshaping": log_distance(
                1 - np.vdot(covariance, foreseen) / lengths, noise * len(shares) / 4
            ),
        }
        return replace(
            readings, accuracies=readings.accuracies | accuracies, signs=readings.signs | signs
        )

    def _fit(
        self, sample: Sample, posterior: np.ndarray, expected: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """EM for the reference's means, moved and scaled together, and any shared covariance.

        Returns the accuracy, the class shares and the covariance of the whole sample.
        """
        rows = len(sample)
        centred = sample.logits - sample.mean.astype(np.float32)
        total = (centred.T @ centred).astype(np.float64) / rows
        for _ in range(STEPS):
            shares = (posterior.sum(axis=0) + expected) / (rows + 1)
            moments = posterior.T @ centred / rows
            means = self.means - shares @ self.means
            between = shares @ np.square(means).sum(axis=1) + QUIET**2
            means *= np.clip(np.vdot(moments, means) / between, *SEPARATIONS)
            within = total - moments.T @ means - means.T @ moments + (means.T * shares) @ means
            weights = np.linalg.solve(_ridged(within, rows), means.T)
            bias = np.log(expected) - np.einsum("ij,ji->i", means, weights) / 2
            logits = (weights.T.astype(np.float32) @ centred.T).T + bias.astype(np.float32)
            posterior = probabilities_of(logits)
        return float(sample.predicted(posterior).mean()), shares, total


def _ridged(covariance: np.ndarray, rows: int) -> np.ndarray:
    size = len(covariance)
    ridge = (LEAST_RIDGE + size / rows) * np.trace(covariance) / size + QUIET
    return covariance + ridge * np.eye(size)
