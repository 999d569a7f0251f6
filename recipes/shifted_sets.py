"""Shifted test sets with their labelled references, and random harder forms of them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from surefoot import Scores

MIN_ROWS = 20


@dataclass(frozen=True)
class ShiftedSet:
    """One classifier's scores on a test set and on its reference, with their labels."""

    family: str
    name: str
    scores: Scores
    labels: np.ndarray
    reference: Scores
    reference_labels: np.ndarray

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.scores.predictions == self.labels))

    @property
    def counts(self) -> np.ndarray:
        """(C,) the rows of each class."""
        return np.bincount(self.labels, minlength=self.scores.n_classes)

    @property
    def right(self) -> np.ndarray:
        """(C,) those that are predicted right."""
        found = self.labels[self.scores.predictions == self.labels]
        return np.bincount(found, minlength=self.scores.n_classes)

    @property
    def shares(self) -> np.ndarray:
        return self.counts / len(self.labels)

    @property
    def skewed(self) -> bool:
        return self.name.startswith("skew")

    def rows(self, rows: np.ndarray) -> Self:
        return replace(self, scores=self.scores[rows], labels=self.labels[rows])


def read_sets(folder: Path) -> list[ShiftedSet]:
    """Every test set in the folder's FAMILY_CLASSIFIER.npz files.

    Each file has `NAME.logits` and `NAME.labels` for its `reference` and for each test set.
    """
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
        sets += [ShiftedSet(family, name, *pair, *reference) for name, pair in pairs.items()]
    return sets


def skewed_rows(labels: np.ndarray, ratio: float, rng: np.random.Generator) -> np.ndarray:
    """Rows in which class sizes fall geometrically, in a random order, by `ratio` in all."""
    keep = rng.permutation(np.geomspace(1, 1 / ratio, labels.max() + 1))
    return np.flatnonzero(rng.random(len(labels)) < keep[labels])


def variation(original: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    """A random form of a set: fewer classes, rows, labels or decimals, a new mix, a lost class."""
    varied = original
    for chance, change in (
        (0.6 if original.scores.n_classes > 30 else 0.2, _fewer_classes),
        (0.2, _unevenly_trained),
        (0.0 if original.skewed else 0.5, _new_mix),
        (0.4 if original.name == "clean" else 0.08, _one_class_rarer),
        (0.3 if original.name == "clean" else 0.04, _one_class_suppressed),
        (0.15, _fewer_rows),
        (0.15, _smaller_reference),
        (0.07, _rounded),
    ):
        if rng.random() < chance:
            changed = change(varied, rng)
            if len(changed.labels) > 1 and len(changed.reference_labels) >= MIN_ROWS:
                varied = changed
    return varied


def _fewer_classes(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    count = one.scores.n_classes
    kept = np.sort(rng.choice(count, int(2 * (count / 2) ** rng.random()), replace=False))

    def of_classes(scores: Scores, labels: np.ndarray) -> tuple[Scores, np.ndarray]:
        rows = np.isin(labels, kept)
        return Scores.from_logits(scores.logits[:, kept])[rows], np.searchsorted(kept, labels[rows])

    test = of_classes(one.scores, one.labels)
    return ShiftedSet(one.family, one.name, *test, *of_classes(one.reference, one.reference_labels))


def _unevenly_trained(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    """As if rare classes had been rare in training, in the reference and in the test set alike."""
    keep = rng.permutation(np.geomspace(1, 0.05, one.scores.n_classes))
    offsets = np.log(keep) * (rng.random() < 0.7)  # or else training weighed the classes evenly

    def thinned(scores: Scores, labels: np.ndarray) -> tuple[Scores, np.ndarray]:
        rows = rng.random(len(labels)) < keep[labels]
        return Scores.from_logits(scores.logits + offsets)[rows], labels[rows]

    test = thinned(one.scores, one.labels)
    return ShiftedSet(one.family, one.name, *test, *thinned(one.reference, one.reference_labels))


def _new_mix(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    if rng.random() < 0.12:  # as in a slice by site or camera
        present = rng.choice(one.labels, rng.choice([1, 2, 4]))
        return one.rows(np.flatnonzero(np.isin(one.labels, present)))
    return one.rows(skewed_rows(one.labels, rng.choice([2, 2, 4, 4, 10, 10, 100]), rng))


def _one_class_rarer(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    others = one.labels != rng.integers(one.scores.n_classes)
    return one.rows(np.flatnonzero(others | (rng.random(len(others)) < rng.uniform(0.03, 0.4))))


def _one_class_suppressed(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    logits = one.scores.logits.copy()
    logits[:, rng.integers(logits.shape[1])] -= rng.uniform(0.2, 2) * np.ptp(logits, axis=1).mean()
    return replace(one, scores=Scores.from_logits(logits))


def _fewer_rows(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    return one.rows(rng.permutation(len(one.labels))[: rng.choice([2, 10, 40, 150, 150])])


def _smaller_reference(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    rows = rng.permutation(len(one.reference))[: rng.choice([20, 60, 200])]
    return replace(one, reference=one.reference[rows], reference_labels=one.reference_labels[rows])


def _rounded(one: ShiftedSet, rng: np.random.Generator) -> ShiftedSet:
    decimals = rng.choice([2, 3, 4]) + (one.scores.n_classes > 20)
    scores, reference = (
        Scores.from_probabilities(exact.probabilities.round(decimals))
        for exact in (one.scores, one.reference)
    )
    return replace(one, scores=scores, reference=reference)
