"""Explanations from the shape of the cloud of logits: a Gaussian cluster for each class.

A shift that adds noise keeps confidence high while it blurs the clusters, and one that shrinks the
logits does the reverse. Confidence alone sees neither.
"""

import numpy as np

from surefoot.estimate.auto.sample import QUIET, Sample, Tally, probabilities_of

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


def free_clusters(sample: Sample, expected: np.ndarray, scale: float) -> Tally:
    """Clusters that may lie anywhere, starting from the whitened logits. Needs no reference."""
    variances, axes = np.linalg.eigh(_ridged(sample.covariance, len(sample)))
    white = sample.centred @ (axes / np.sqrt(variances) @ axes.T).astype(np.float32)
    white *= sample.deviations.mean() / scale / (white.std(axis=0) + 1e-6)
    posterior = probabilities_of(white)
    for _ in range(FREE_STEPS):
        counts = posterior.sum(axis=0) + 1
        means = posterior.T @ sample.centred / counts[:, None]
        within = sample.covariance - (means.T * (counts / len(sample))) @ means
        posterior = _posterior(sample, means, within, np.sqrt(counts * expected))
    return sample.tally(posterior)


def moved_clusters(
    sample: Sample, known_means: np.ndarray, offsets: np.ndarray, expected: np.ndarray
) -> Tally:
    """EM for the reference's class means, moved and scaled together, and any covariance."""
    posterior = probabilities_of(sample.logits - offsets.astype(np.float32))
    for _ in range(STEPS):
        shares = (posterior.sum(axis=0) + expected) / (len(sample) + 1)
        moments = posterior.T @ sample.centred / len(sample)
        means = known_means - shares @ known_means
        between = shares @ np.square(means).sum(axis=1) + QUIET**2
        means *= np.clip(np.vdot(moments, means) / between, *SEPARATIONS)
        explained = moments.T @ means + means.T @ moments - (means.T * shares) @ means
        posterior = _posterior(sample, means, sample.covariance - explained, expected)
    return sample.tally(posterior)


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
