"""Each class's figures under each explanation of the scores, and features that tell them apart."""

from dataclasses import dataclass

import numpy as np

from surefoot.estimate.auto.clusters import can_cluster, free_clusters, is_censored, moved_clusters
from surefoot.estimate.auto.profile import Profile
from surefoot.estimate.auto.sample import QUIET, Sample, Tally, probabilities_of

# The steps stop well short of convergence on hard cases, which regularises them. The fitted
# weights assume these counts.
MIX_STEPS = 15
OFFSET_STEPS = 12
COLLAPSE_STEPS = 30
PSEUDO_ROWS = 2  # for each class: what the expected shares count for against the rows themselves
SCALES = (0.2, 2.0)  # logits that shrank or grew by more than this say nothing more
UNKNOWN_SCALE = 0.5  # stands for an underconfident classifier when no reference can tell
NEGLIGIBLE = 0.05  # distances below this all look alike on the log scale
TINY_SHARE = 1e-9


@dataclass(frozen=True)
class Readings:
    """What the blend works from.

    Attributes:
        predicted: (C,) how many rows were given each class.
        shares: (C,) the true class shares, if the logits were offset.
        offsets: (C,) those offsets.
        explanations: What would be true if each explanation were the whole truth.
        features: Numbers of order 1: one for the whole set, or (C,) one for each class.
    """

    predicted: np.ndarray
    shares: np.ndarray
    offsets: np.ndarray
    explanations: dict[str, Tally]
    features: dict[str, float | np.ndarray]

    def accuracy(self, explanation: str) -> float:
        return float(self.explanations[explanation].right.sum() / self.predicted.sum())


def read(sample: Sample, profile: Profile, trained: np.ndarray, expected: np.ndarray) -> Readings:
    """Try each explanation. The scores were calibrated for the class shares `trained`."""
    expected, trained = expected + TINY_SHARE, trained + TINY_SHARE
    start = np.log(expected / trained)
    mix = _new_mix(sample, trained, expected)
    mix_shares = mix.true / len(sample)
    shares, offsets = _new_offsets(sample, profile, start, expected)
    scale = float(np.clip(sample.spread / profile.spread(shares), *SCALES))
    divisor = UNKNOWN_SCALE if profile.labels is None else scale
    levelled = sample.logits - offsets.astype(np.float32)
    rescaled = probabilities_of(levelled / divisor + start.astype(np.float32))
    explanations = {
        "mix": mix,
        "offset": sample.offset_by(start - offsets),
        "faded": sample.tally(rescaled),
        "collapse": _at_shares(sample, start, expected),
        "chance": Tally(sample.counts * expected, len(sample) * expected),
    }
    clustered = can_cluster(sample) and (profile.labels is not None or not is_censored(sample))
    explanations["free clusters"] = (
        free_clusters(sample, expected, scale) if clustered else explanations["offset"]
    )
    if profile.labels is not None:
        explanations["clusters"] = (
            moved_clusters(sample, profile.class_means, offsets, expected)
            if clustered
            else explanations["offset"]
        )
    noise = 1 / len(sample) + profile.noise(mix_shares)
    residual = sample.mean - profile.mean(mix_shares)
    drift = residual @ residual / profile.spread(mix_shares) ** 2
    mix_fits = 1 / (1 + (drift / noise / 2) ** 2)  # near 1 while sampling explains the drift
    lean = np.log((sample.counts + 0.5) / (len(sample) * expected + 0.5))
    centred_lean = lean - lean.mean()
    unit = sample.spread / np.sqrt(len(expected))  # the spread of one class's logit
    features: dict[str, float | np.ndarray] = {
        "drift": log_distance(drift, noise),
        "mix fits": mix_fits,
        "mix fits uneven classes": mix_fits * np.abs(centred_lean).max(),
        "offsets": log_distance(offsets @ offsets / sample.spread**2, noise),
        "offsets follow lean": centred_lean
        @ offsets
        / np.sqrt(centred_lean @ centred_lean * (offsets @ offsets) + 1e-6),
        "scale": np.log(scale),
        "confidence": sample.confidence.mean(),
        "confidence of rare classes": _rare_confidence(sample, profile),
        "restored confidence change": rescaled.max(axis=1).mean() - shares @ profile.confidence,
        "imbalance": _log_mismatch(sample.counts / len(sample), expected, len(sample)),
        "imbalance after offsets": _log_mismatch(shares, expected, len(sample)),
        "noise": np.log(noise) / 2,
        "few classes": 1 / len(expected),
        "clustered": float(clustered),
        "class lean": lean,
        "class rows": 1 / np.sqrt(sample.counts + 1),
        "class expected": np.log(expected * len(expected) + 0.02),
        "class offset": np.arcsinh(offsets / unit),
        "class drift": np.arcsinh(residual / unit),
        "class confidence": sample.class_confidence - sample.confidence.mean(),
        "class spread": np.log(sample.deviations / unit),
    }
    if profile.labels is not None:
        known = profile.sample
        growth = np.log((sample.energy.mean() + QUIET) / (mix_shares @ profile.energy + QUIET)) / 2
        features |= {
            "growth": np.tanh(growth),
            "resizing": log_distance(growth**2),
            "confidence change": sample.confidence.mean() - mix_shares @ profile.confidence,
            "class confidence change": sample.class_confidence - known.class_confidence,
        }
    else:  # clusters, unlike confidence, do not depend on a temperature that is not known
        for name in ("mix", "faded", "collapse", "free clusters"):
            gain = explanations[name].right.sum() - explanations["offset"].right.sum()
            features[f"gain from {name}"] = gain / len(sample)
    return Readings(sample.counts, shares, offsets, explanations, features)


def _rare_confidence(sample: Sample, profile: Profile) -> float:
    """How much surer rarely predicted classes are than common ones. A collapse lowers it."""
    change = sample.class_confidence
    if profile.labels is not None:
        change = change - profile.sample.class_confidence
    evenly = np.average(change, weights=sample.counts / (sample.counts + 3))
    return float(evenly - np.average(change, weights=sample.counts))


def _new_mix(sample: Sample, trained: np.ndarray, expected: np.ndarray) -> Tally:
    """Only the class shares changed: find them by EM (Saerens et al. 2002)."""
    pull = PSEUDO_ROWS * len(expected) / (len(sample) + PSEUDO_ROWS * len(expected))
    shares = expected
    for _ in range(MIX_STEPS):
        offsets = np.log((shares + pull * (expected - shares)) / trained)
        shares = sample.shares_if(offsets)
    return sample.offset_by(offsets)


def _new_offsets(
    sample: Sample, profile: Profile, start: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The logits were offset, by whatever part of their mean the class shares do not explain.

    More rows of a class leave its logit alone in the other rows. An offset raises it in them all.
    """
    shares = (sample.shares_if(start) + expected) / 2
    for _ in range(OFFSET_STEPS):
        spread = profile.spread(shares)
        offsets = sample.mean - min(sample.spread / spread, 1) * profile.mean(shares)
        # The mean of a few rows strays this far with no offset at all (James and Stein).
        offsets *= max(1 - spread**2 / len(sample) / (offsets @ offsets + QUIET**2), 0)
        shares = sample.shares_if(start - offsets)
    return shares, offsets


def _at_shares(sample: Sample, start: np.ndarray, shares: np.ndarray) -> Tally:
    """The logits were offset so as to hide these class shares (Sinkhorn's steps)."""
    rows = len(sample) * shares
    firmness = (rows + 0.5) / (rows + 1.5)  # a class of few rows misses its share by chance alone
    pull = np.zeros(len(shares))
    for _ in range(COLLAPSE_STEPS):
        seen = sample.shares_if(start + pull)
        pull += np.log((rows + 0.5 * shares) / (len(sample) * seen + 0.5 * shares))
        pull = firmness * (pull - shares @ pull)
    return sample.offset_by(start + pull)


def log_distance(square: float, noise: float = 0.0) -> float:
    """The logarithm of a distance, from its square and the part of that which is sampling."""
    return float(np.log(np.sqrt(max(square - noise, 0)) + NEGLIGIBLE))


def _log_mismatch(shares: np.ndarray, expected: np.ndarray, rows: int) -> float:
    """The logarithm of the total variation between two class mixes, beyond that of sampling."""
    variance = expected * (1 - expected).clip(0)
    by_chance = np.minimum(np.sqrt(variance / (2 * np.pi * rows)), variance).sum()
    return log_distance((np.abs(shares - expected).sum() / 2) ** 2, by_chance**2)
