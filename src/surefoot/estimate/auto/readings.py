"""The accuracy under each explanation of the scores, and the signs that tell them apart."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot.estimate.auto.profile import Profile
from surefoot.estimate.auto.sample import QUIET, Sample, probabilities_of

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
        accuracies: The accuracy if each explanation were the whole truth.
        signs: Numbers of order 1 that favour one explanation or another.
        shares: (C,) the true class shares, if the logits were offset.
        offsets: (C,) those offsets.
        restored: (N, C) the probabilities once the offsets are taken out.
    """

    accuracies: dict[str, float]
    signs: dict[str, float]
    shares: np.ndarray
    offsets: np.ndarray
    restored: np.ndarray

    def extended(self, accuracies: dict[str, float], signs: dict[str, float]) -> Self:
        return replace(self, accuracies=self.accuracies | accuracies, signs=self.signs | signs)

    def corrected(self, factor: float) -> Self:
        """With the accuracies that rest on confidence multiplied by `factor`."""
        accuracies = {name: min(value * factor, 1.0) for name, value in self.accuracies.items()}
        return replace(self, accuracies=accuracies | {"chance": self.accuracies["chance"]})


def read(sample: Sample, profile: Profile, trained: np.ndarray, expected: np.ndarray) -> Readings:
    """Try each explanation. The scores were calibrated for the class shares `trained`."""
    expected, trained = expected + TINY_SHARE, trained + TINY_SHARE
    start = np.log(expected / trained)
    mix_shares, mix = _new_mix(sample, trained, expected)
    shares, offsets, offset = _new_offsets(sample, profile, start, expected)
    scale = float(np.clip(sample.spread / profile.spread(shares), *SCALES))
    divisor = UNKNOWN_SCALE if profile.labels is None else scale
    levelled = sample.logits - offsets.astype(np.float32)
    rescaled = probabilities_of(levelled / divisor + start.astype(np.float32))
    accuracies = {
        "mix": mix,
        "offset": offset,
        "faded": float(sample.predicted(rescaled).mean()),
        "collapse": _at_shares(sample, start, expected),
        "chance": float(expected[sample.predictions].mean()),
    }

    noise = 1 / len(sample) + profile.noise(mix_shares)
    residual = sample.mean - profile.mean(mix_shares)
    drift = residual @ residual / profile.spread(mix_shares) ** 2
    lean = np.log((sample.counts + 0.5) / (len(sample) * expected + 0.5))
    lean -= lean.mean()
    signs = {
        "drift": log_distance(drift, noise),
        "offsets": log_distance(offsets @ offsets / sample.spread**2, noise),
        "offsets follow lean": lean @ offsets / np.sqrt(lean @ lean * (offsets @ offsets) + 1e-6),
        "scale": np.log(scale),
        "confidence": sample.confidence.mean(),
        "confidence of rare classes": _rare_confidence(sample, profile),
        "restored confidence change": rescaled.max(axis=1).mean() - shares @ profile.confidence,
        "imbalance": _log_mismatch(sample.counts / len(sample), expected, len(sample)),
        "imbalance after offsets": _log_mismatch(shares, expected, len(sample)),
        "loss to offsets": mix - offset,
        "gain from scale": accuracies["faded"] - offset,
        "noise": np.log(noise) / 2,
        "few classes": 1 / len(expected),
    }
    if profile.labels is not None:
        growth = np.log((sample.energy.mean() + QUIET) / (mix_shares @ profile.energy + QUIET)) / 2
        signs["growth"], signs["resizing"] = np.tanh(growth), log_distance(growth**2)
        signs["confidence change"] = sample.confidence.mean() - mix_shares @ profile.confidence
    signs = {name: float(value) for name, value in signs.items()}
    return Readings(accuracies, signs, shares, offsets, probabilities_of(levelled))


def _rare_confidence(sample: Sample, profile: Profile) -> float:
    """How much surer rarely predicted classes are than common ones. A collapse lowers it."""
    change = sample.class_confidence
    if profile.labels is not None:
        change = change - profile.sample.class_confidence
    evenly = np.average(change, weights=sample.counts / (sample.counts + 3))
    return float(evenly - np.average(change, weights=sample.counts))


def _new_mix(sample: Sample, trained: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, float]:
    """Only the class shares changed: find them by EM (Saerens et al. 2002)."""
    pull = PSEUDO_ROWS * len(expected) / (len(sample) + PSEUDO_ROWS * len(expected))
    shares = expected
    for _ in range(MIX_STEPS):
        shares, accuracy = sample.offset_by(np.log((shares + pull * (expected - shares)) / trained))
    return shares, accuracy


def _new_offsets(
    sample: Sample, profile: Profile, start: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The logits were offset, by whatever part of their mean the class shares do not explain.

    More rows of a class leave its logit alone in the other rows. An offset raises it in them all.
    """
    shares = (sample.offset_by(start)[0] + expected) / 2
    for _ in range(OFFSET_STEPS):
        scale = min(sample.spread / profile.spread(shares), 1)
        offsets = sample.mean - scale * profile.mean(shares)
        # The mean of a few rows strays this far with no offset at all (James and Stein).
        by_chance = profile.spread(shares) ** 2 / len(sample)
        offsets *= max(1 - by_chance / (offsets @ offsets + QUIET**2), 0)
        shares, accuracy = sample.offset_by(start - offsets)
    return shares, offsets, accuracy


def _at_shares(sample: Sample, start: np.ndarray, shares: np.ndarray) -> float:
    """The accuracy under the offsets that bring about these class shares (Sinkhorn's steps)."""
    rows = len(sample) * shares
    firmness = (rows + 0.5) / (rows + 1.5)  # a class of few rows misses its share by chance alone
    pull = np.zeros(len(shares))
    for _ in range(COLLAPSE_STEPS):
        seen, accuracy = sample.offset_by(start + pull)
        pull += np.log((rows + 0.5 * shares) / (len(sample) * seen + 0.5 * shares))
        pull = firmness * (pull - shares @ pull)
    return accuracy


def log_distance(square: float, noise: float = 0.0) -> float:
    """The logarithm of a distance, from its square and the part of that which is sampling."""
    return float(np.log(np.sqrt(max(square - noise, 0)) + NEGLIGIBLE))


def _log_mismatch(shares: np.ndarray, expected: np.ndarray, rows: int) -> float:
    """The logarithm of the total variation between two class mixes, beyond that of sampling."""
    variance = expected * (1 - expected).clip(0)
    by_chance = np.minimum(np.sqrt(variance / (2 * np.pi * rows)), variance).sum()
    return log_distance((np.abs(shares - expected).sum() / 2) ** 2, by_chance**2)
