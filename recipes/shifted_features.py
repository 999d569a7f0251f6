"""Classifiers of ready features, and scores with no image behind them, under many shifts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.linear_model import LogisticRegression

from recipes.shifted_sets import skewed_rows
from surefoot._utils.rows import unit

Sets = dict[str, tuple[np.ndarray, np.ndarray]]  # logits and labels, by the set's name
Maker = Callable[[np.random.Generator], Sets]

TIDY_SETS = ("eurosat", "neu_steel", "blood_cells", "grocery", "cifar100")
FIELD_SETS = ("trap_bursts", "trap_night", "coffee_leaves", "solar_thermal")
PREDICTIONS = ("cifar10", "20news", "imdb")
# Classes, and the margin of the true one in standard deviations of the noise.
GAUSSIANS = ((2, 3), (2, 12), (3, 2), (4, 4), (6, 2.5), (10, 4), (10, 12), (20, 3), (50, 4))
GAUSSIAN_ROWS = 1000
MERGED_CLASSES = 10


def makers(features: Path, predictions: Path) -> Iterator[tuple[str, Maker]]:
    """FAMILY_CLASSIFIER, and what makes its sets. `features` holds SET.npz for each data set."""
    for n_classes, margin in GAUSSIANS:
        yield f"gaussian_{n_classes}x{margin}", partial(gaussian_sets, n_classes, margin)
    for name in PREDICTIONS:
        yield f"mixes_{name}", partial(prediction_sets, predictions, name)
    for name, other in zip(TIDY_SETS, np.roll(TIDY_SETS, 1), strict=True):
        path = features / f"{name}.npz"
        yield f"probes_{name}", partial(probe_sets, path, features / f"{other}.npz")
        for view in ("siglip", "dinov2", "layer6"):
            yield f"subgroups_{name}-{view}", partial(subgroup_sets, path, view)
    for name in TIDY_SETS + FIELD_SETS:
        family = "field" if name in FIELD_SETS else "fewshot"
        for shots in (0, 1, 4, 16) if name in FIELD_SETS else (0, 1, 4):
            yield (
                f"{family}_{name}-{shots}",
                partial(few_shot_sets, features / f"{name}.npz", shots),
            )


def probe_logits(
    features: np.ndarray, labels: np.ndarray, rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """Logistic regression, with a penalty drawn from those that people use."""
    centre, scale = features.mean(0), np.linalg.norm(features.std(0))
    probe = LogisticRegression(C=10 ** rng.uniform(0, 2), max_iter=500, tol=1e-3)
    probe.fit((features - centre) / scale, labels)
    return lambda rows: probe.decision_function((rows - centre) / scale)


def merged_classes(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`labels`, with like classes merged where they are so many that each has few rows."""
    if labels.max() < 2 * MERGED_CLASSES:
        return labels
    means = [features[labels == k].mean(0) for k in range(labels.max() + 1)]
    return AgglomerativeClustering(MERGED_CLASSES).fit_predict(means)[labels]


def probe_sets(path: Path, other: Path, rng: np.random.Generator) -> Sets:
    """A probe whose features then meet noise, or are mixed with another domain's."""
    x, y = np.load(path)["dinov2"].astype(np.float32), np.load(path)["labels"]
    train, rest = _first_of_each_class(y, int(0.3 * np.bincount(y).min()), rng)
    reference, test = np.split(rest, [len(rest) // 3])
    logits = probe_logits(x[train], y[train], rng)
    sets = {"reference": (logits(x[reference]), y[reference]), "clean": (logits(x[test]), y[test])}
    for level, share in enumerate((0.3, 0.55, 0.75), 1):
        noise = x.mean(0) + 3 * x.std(0).mean() * rng.standard_normal(x[test].shape)
        foreign = rng.choice(np.load(other)["dinov2"], len(test))
        for name, added in (("noise", noise), ("domain", foreign)):
            sets[f"{name}{level}"] = logits((1 - share) * x[test] + share * added), y[test]
    return with_skews(sets, ["clean", "domain2"], rng)


def subgroup_sets(path: Path, view: str, rng: np.random.Generator) -> Sets:
    """A probe that is trained on some kinds of each class, and then meets the other kinds."""
    x = unit(np.load(path)[view])
    y = merged_classes(x, np.load(path)["labels"])
    kinds = np.empty(len(y), int)
    for k in range(y.max() + 1):
        kinds[y == k] = KMeans(4, random_state=0).fit_predict(x[y == k])
    seen, unseen = np.flatnonzero(kinds < 2), np.flatnonzero(kinds >= 2)
    train, reference, test = np.split(rng.permutation(seen), [len(seen) // 3, len(seen) * 7 // 10])
    logits = probe_logits(x[train], y[train], rng)(x)
    rows = {
        "reference": reference,
        "clean": test,
        "some": np.concatenate([test, np.flatnonzero(kinds == 2)]),
        "most": np.concatenate([test, unseen]),
        "all": unseen,
    }
    sets = {name: (logits[chosen], y[chosen]) for name, chosen in rows.items()}
    return with_skews(sets, ["some", "all"], rng, ratios=(10,))


def few_shot_sets(path: Path, shots: int, rng: np.random.Generator) -> Sets:
    """Zero-shot logits, or a probe on a few training images. The test images give the sets."""
    stored = np.load(path)
    x, y, held = unit(stored["siglip"]), stored["labels"], np.char.startswith(stored["paths"], "te")
    logits = float(stored["logit_scale"]) * x @ unit(stored["text"]).T
    if shots:
        train = np.flatnonzero(~held)[_first_of_each_class(y[~held], shots, rng)[0]]
        logits = probe_logits(x[train], y[train], rng)(x)
    reference, test = np.split(rng.permutation(np.flatnonzero(held)), [held.sum() // 3])
    sets = {"reference": (logits[reference], y[reference]), "clean": (logits[test], y[test])}
    return with_skews(sets, ["clean"], rng)


def prediction_sets(folder: Path, name: str, rng: np.random.Generator) -> Sets:
    """Other people's predictions. Only the class mix changes."""
    probabilities = np.load(folder / f"{name}_probabilities.npy")
    logits = np.log(np.maximum(probabilities, probabilities[probabilities > 0].min() / 2))
    labels = np.load(folder / f"{name}_labels.npy").astype(int)
    reference, test, _ = np.split(rng.permutation(len(labels)), [1000, 4000])
    sets = {"reference": (logits[reference], labels[reference])}
    return with_skews(sets | {"clean": (logits[test], labels[test])}, ["clean"], rng)


def gaussian_sets(n_classes: int, margin: float, rng: np.random.Generator) -> Sets:
    """Textbook logits: a margin for the true class, plus noise. Shifts add offsets and noise."""

    def draw(
        signal: float = 1, offset: float = 0, noise: float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        labels = rng.integers(n_classes, size=GAUSSIAN_ROWS)
        logits = signal * margin * np.eye(n_classes)[labels]
        logits += offset * margin * rng.standard_normal(n_classes)
        return logits + noise * rng.standard_normal(logits.shape), labels

    sets = {"reference": draw(), "clean": draw()}
    for level, strength in enumerate((0.2, 0.4, 0.7), 1):
        sets[f"offset{level}"] = draw(offset=strength)
        sets[f"faded{level}"] = draw(signal=1 - strength, offset=strength / 3)
        sets[f"weak{level}"] = draw(signal=1 - strength)
        sets[f"noisy{level}"] = draw(noise=1 + 2 * strength)
        sets[f"shrunk{level}"] = draw(signal=1 - strength, noise=1 - strength)
    return with_skews(sets, ["clean"], rng)


def with_skews(
    sets: Sets, names: Sequence[str], rng: np.random.Generator, ratios: Sequence[int] = (10, 100)
) -> Sets:
    """`sets`, and for each of `names` forms whose classes differ in size by these ratios."""
    for ratio in ratios:
        for name in names:
            logits, labels = sets[name]
            rows = skewed_rows(labels, ratio, rng)
            sets[f"skew{ratio}_{name}"] = logits[rows], labels[rows]
    return sets


def _first_of_each_class(
    labels: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` random rows of each class, and the other rows in a random order."""
    order = rng.permutation(len(labels))
    first = np.concatenate([order[labels[order] == k][:count] for k in np.unique(labels)])
    return first, order[~np.isin(order, first)]
