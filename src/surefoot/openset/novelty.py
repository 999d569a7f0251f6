"""Telling images that look like none of the classes.

Four signals are added up, each in deviations from what is usual in the pool: random walks from
the image seldom reach an example; no class's examples vouch for it; no name fits it; and nothing
that the fit saw is near it. Those signals saturate, so an image that lies far outside all that the
fit saw is unknown whatever they say.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot._utils.part import Part
from surefoot._utils.rows import sigmoid, unit
from surefoot.adapt.neighbours import nearest
from surefoot.adapt.space import Space
from surefoot.adapt.task import Task, Views, spread_over_classes
from surefoot.openset.format1 import Format1Space
from surefoot.openset.random_walks import NEIGHBOURS, visit_rates

THRESHOLD = 0.5
DEVIATIONS_AT_THRESHOLD = 2.5  # about 3% of known images lie beyond
MAX_ANCHORS = 3000  # of the examples, and again of the pool
MIN_ANCHORS = 6
MIN_POOL = 20
SEEDS_BY_NAME = 3
UNTESTED_NAME_SKILL = 0.7
SUPPORT_WEIGHT = 0.3
USUAL_ISOLATION = 4.0  # in a pool, known images lie this many deviations apart from the rest
WIDTH = 192  # more changes few neighbours
# A foreign image is this much more remote than the fitted ones. New cameras stay within it.
FOREIGN, FOREIGN_SCALE = 0.4, 0.1
MIN_DEVIATIONS = np.array([0.05, 0.05, 1e-3, 1e-2])  # of each signal; less would be noise


@dataclass(frozen=True, eq=False)
class Novelty:
    """A fixed function from an image to how unlike every class it looks.

    Attributes:
        anchors: The examples and a sample of the pool, projected into `space`.
        embeddings: Their unit embeddings, of width 0 if the model has no text side.
        labels: Their classes, or -1.
        text: The unit embeddings of the class names.
        visits: As `visit_rates` gives them for each anchor.
        votes: (examples, classes) the weights of a kernel ridge fit to the examples.
        usual: (2, 4) each signal's median and deviation.
        max_remoteness: Beyond this an image is foreign.
    """

    space: Space | Format1Space
    anchors: np.ndarray
    embeddings: np.ndarray
    labels: np.ndarray
    text: np.ndarray
    visits: np.ndarray
    votes: np.ndarray
    usual: np.ndarray
    weights: np.ndarray
    max_remoteness: float = 0.0

    @classmethod
    def fit(cls, task: Task) -> Self | None:
        """None if there are too few images to tell what is usual."""
        labelled = spread_over_classes(task.labels)[:MAX_ANCHORS]
        views = {
            view: np.vstack([rows[labelled], task.pool[view][:MAX_ANCHORS]])
            for view, rows in task.examples.items()
        }
        labels = np.full(len(next(iter(views.values()))), -1)
        if len(labels) < MIN_ANCHORS:
            return None
        labels[: len(labelled)] = task.labels[labelled]
        space, embeddings = Space.fit(views, WIDTH), _embeddings(views).astype(np.float16)
        text = task.text[:, : embeddings.shape[1]]
        novelty = cls._build(space, space.coordinates(views), embeddings, labels, text)
        # Rare classes lie far out, and a few images understate how far their own kind spreads.
        remoteness = space.remoteness(views)
        seen = remoteness[labels >= 0].max(initial=np.quantile(remoteness, 0.98))
        return replace(novelty, max_remoteness=float(seen) + FOREIGN + MIN_ANCHORS / len(labels))

    @property
    def examples(self) -> np.ndarray:
        """The anchors that have a label, at unit length."""
        return unit(self.anchors[self.labels >= 0])

    def score(self, views: Views) -> np.ndarray:
        """From 0 to 1 for each image. Above `THRESHOLD`, it looks like none of the classes."""
        signals = self._signals(self.space.coordinates(views), _embeddings(views))
        deviations = (signals - self.usual[0]) / self.usual[1]
        if _has_pool(self.labels):
            deviations[:, -1] = np.maximum(deviations[:, -1] - USUAL_ISOLATION, 0)
        unlike = 2 * (deviations @ self.weights - DEVIATIONS_AT_THRESHOLD) / 3
        foreign = (self.space.remoteness(views) - self.max_remoteness) / FOREIGN_SCALE
        return sigmoid(np.maximum(unlike, foreign))

    def with_classes(self, old: Sequence[str], new: Sequence[str], text: np.ndarray) -> Self:
        """The same for the classes `new`. The examples of a dropped class join the pool."""
        column = {name: index for index, name in enumerate(new)}
        labels = np.array([*(column.get(name, -1) for name in old), -1])[self.labels]
        rebuilt = self._build(self.space, self.anchors, self.embeddings, labels, text)
        return replace(rebuilt, max_remoteness=self.max_remoteness)

    def to_part(self) -> Part:
        """The stored form."""
        arrays = {
            "anchors": self.anchors,
            "embeddings": self.embeddings,
            "labels": self.labels,
            "text": self.text,
            "reach": self.visits,
            "votes": self.votes,
            "usual": self.usual,
            "weights": self.weights,
        }
        return Part(
            "signals",
            {"max_remoteness": self.max_remoteness},
            arrays,
            {"space": self.space.to_part()},
        )

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        space = part.parts["space"]
        kind = Space if "views" in space.settings else Format1Space
        keys = "anchors", "embeddings", "labels", "text", "reach", "votes", "usual", "weights"
        arrays = {key.replace("reach", "visits"): part.arrays[key] for key in keys}
        return cls(
            kind.from_part(space), max_remoteness=part.settings.get("max_remoteness", 0.0), **arrays
        )

    @classmethod
    def _build(
        cls,
        space: Space | Format1Space,
        anchors: np.ndarray,
        embeddings: np.ndarray,
        labels: np.ndarray,
        text: np.ndarray,
    ) -> Self:
        points, labelled, pooled = unit(anchors), labels >= 0, _has_pool(labels)
        cosines = embeddings.astype(np.float32) @ text.T
        known = (labels[:, None] == np.arange(len(text))).astype(np.float32)
        ridge = 0.05 * np.eye(labelled.sum(), dtype=np.float32)
        votes = np.linalg.solve(
            _kernel(points[labelled], points[labelled]) + ridge, known[labelled]
        )
        # Walks and votes need a pool, and would count against classes that have only a name.
        # The names then count for more.
        shown = pooled * known.any(axis=0).mean()
        names = _name_skill(cosines, labels) ** 2 * (2 - known.any(axis=0).mean())
        weights = np.array([shown, SUPPORT_WEIGHT * (shown == 1), names, 1])
        walks = visit_rates(points, _with_named_seeds(known, cosines))
        draft = cls(space, anchors, embeddings, labels, text, walks, votes, np.zeros(0), weights)
        rows = ~labelled if pooled else slice(None)
        # Deviations are measured on the low side, which foreign images do not widen.
        low, middle = np.quantile(draft._signals(anchors[rows], embeddings[rows]), [0.16, 0.5], 0)
        return replace(draft, usual=np.stack([middle, np.maximum(middle - low, MIN_DEVIATIONS)]))

    def _signals(self, points: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        found, similarity = nearest(points, unit(self.anchors), NEIGHBOURS + 1)
        closeness = np.exp(8 * similarity)
        walks = (closeness * self.visits[found]).sum(axis=1) / closeness.sum(axis=1)
        cosines = embeddings.astype(np.float32) @ self.text.T
        signals = [
            -np.log(walks + 0.02),
            -(_kernel(unit(points), self.examples) @ self.votes).max(axis=1),
            cosines.mean(axis=1) / 2 - cosines.max(axis=1),
            -similarity[:, 1:4].mean(axis=1),  # the nearest anchor may be the image itself
        ]
        return np.stack(signals, axis=1)


def _has_pool(labels: np.ndarray) -> bool:
    return bool(np.sum(labels < 0) >= MIN_POOL)


def _kernel(rows: np.ndarray, examples: np.ndarray) -> np.ndarray:
    return np.exp(2 * (rows @ examples.T - 1))


def _embeddings(views: Views) -> np.ndarray:
    return unit(views.get("embedding", next(iter(views.values()))[:, :0]))


def _name_skill(cosines: np.ndarray, labels: np.ndarray) -> float:
    """How well the names alone label the examples: 0 by chance, 1 without error."""
    if labels.max() < 0:
        return UNTESTED_NAME_SKILL
    right, chance = np.mean((cosines.argmax(axis=1) == labels)[labels >= 0]), 1 / cosines.shape[1]
    return max(float(right - chance) / (1 - chance), 0)


def _with_named_seeds(known: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """A class without examples is seeded by the best matches for its name."""
    (named,) = np.nonzero(~known.any(axis=0))
    seeds, lead = known.copy(), cosines - cosines.mean(axis=1, keepdims=True)
    seeds[np.argsort(-lead[:, named], axis=0)[:SEEDS_BY_NAME], named] = 1
    return seeds
