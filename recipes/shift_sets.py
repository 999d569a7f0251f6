"""Shifted test sets with their references, read from folders like ../shared/data/shifts."""

from dataclasses import dataclass, replace

import numpy as np

from surefoot import Scores


@dataclass(frozen=True)
class ShiftSet:
    family: str
    name: str
    scores: Scores
    labels: np.ndarray
    reference: Scores
    reference_labels: np.ndarray

    @property
    def accuracy(self):
        return np.mean(self.scores.predictions == self.labels)

    @property
    def shares(self):
        return np.bincount(self.labels, minlength=self.scores.n_classes) / len(self.labels)

    @property
    def skewed(self):
        return self.name.startswith("skew")

    def rows(self, rows):
        return replace(self, scores=self.scores[rows], labels=self.labels[rows])


def read_sets(folder):
    """Every test set in the folder's FAMILY_CLASSIFIER.npz files."""
    sets = []
    for path in sorted(folder.glob("*.npz")):
        stored = np.load(path)
        pairs = {
            name: (
                Scores.from_logits(stored[f"{name}.logits"].astype(np.float32)),
                stored[f"{name}.labels"].astype(int),
            )
            for name in (key.removesuffix(".logits") for key in stored if key.endswith(".logits"))
        }
        reference = pairs.pop("reference")
        family = path.stem.split("_")[0]
        sets += [ShiftSet(family, name, *pair, *reference) for name, pair in pairs.items()]
    return sets


def skewed_rows(labels, ratio, rng):
    """Rows in which class sizes fall geometrically, in a random order, by `ratio` in all."""
    keep = rng.permutation(np.geomspace(1, 1 / ratio, labels.max() + 1))
    return np.flatnonzero(rng.random(len(labels)) < keep[labels])


def variation(original, rng):
    """A random harder form of a set: fewer classes, rows, labels or decimals, or a new mix."""
    varied = original
    count = original.scores.n_classes
    if count > 2 and rng.random() < 0.3:
        kept = np.sort(rng.choice(count, int(2 * (count / 2) ** rng.random()), replace=False))
        varied = ShiftSet(
            original.family,
            original.name,
            *_of_classes(original.scores, original.labels, kept),
            *_of_classes(original.reference, original.reference_labels, kept),
        )
    if rng.random() < 0.15:
        varied = _unevenly_trained(varied, rng)
    if min(len(varied.labels), len(varied.reference_labels)) < 20:
        return original
    if not varied.skewed and rng.random() < 0.6:
        rows = skewed_rows(varied.labels, rng.choice([2, 2, 4, 4, 10, 10, 100]), rng)
        if rng.random() < 0.15:  # as in a slice by site or camera
            present = rng.choice(varied.labels, rng.choice([1, 2, 4]))
            rows = np.flatnonzero(np.isin(varied.labels, present))
        varied = replace(varied.rows(rows), name=f"skew_{varied.name}") if len(rows) else varied
    if rng.random() < 0.25:
        varied = varied.rows(
            rng.permutation(len(varied.labels))[: rng.choice([2, 10, 40, 150, 150])]
        )
    if rng.random() < 0.25:
        rows = rng.permutation(len(varied.reference))[: rng.choice([20, 60, 200])]
        reference, labels = varied.reference[rows], varied.reference_labels[rows]
        varied = replace(varied, reference=reference, reference_labels=labels)
    if rng.random() < 0.1:
        decimals = rng.choice([2, 3, 4]) + (count > 20)
        scores, reference = (
            Scores.from_probabilities(exact.probabilities.round(decimals))
            for exact in (varied.scores, varied.reference)
        )
        varied = replace(varied, scores=scores, reference=reference)
    return varied


def _unevenly_trained(original, rng):
    """As if rare classes had been rare in training, in the reference and in the test set alike."""
    keep = rng.permutation(np.geomspace(1, 0.05, original.scores.n_classes))

    def thinned(scores, labels):
        rows = rng.random(len(labels)) < keep[labels]
        return Scores.from_logits(scores.logits + np.log(keep))[rows], labels[rows]

    return ShiftSet(
        original.family,
        original.name,
        *thinned(original.scores, original.labels),
        *thinned(original.reference, original.reference_labels),
    )


def _of_classes(scores, labels, kept):
    rows = np.isin(labels, kept)
    return Scores.from_logits(scores.logits[:, kept])[rows], np.searchsorted(kept, labels[rows])
