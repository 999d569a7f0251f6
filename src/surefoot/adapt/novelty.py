"""Telling images that look like none of the classes.

A class that nobody labelled is a part of the pool from which a random walk between similar images
seldom reaches an example. An image is also suspect if no name fits it, or if nothing is near it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from surefoot.adapt.space import Space, nearest
from surefoot.adapt.task import Task, Views
from surefoot.adapt.zero_shot import unit
from surefoot.part import Part

THRESHOLD = 0.5
MOST_ANCHORS = 3000  # of the examples, and again of the pool
NEIGHBOURS = 10
WALK_GOES_ON = 0.9
WALK_STEPS = 30
SEEDS_BY_NAME = 3
LEAST_REACH = 0.02  # of the usual; below this, differences are noise
UNTESTED_NAME_SKILL = 0.7
# Log-odds for each unit of the three signals. The offset flags about 3% of known images.
REACH_WEIGHT, NAME_WEIGHT, ISOLATION_WEIGHT, OFFSET = 1.6, 1.0, 1.0, -2.6


@dataclass(frozen=True, eq=False)
class Novelty:
    """A fixed function from an image to how unlike every class it looks.

    Attributes:
        anchors: The examples and a sample of the pool, projected into `space`.
        labels: Each anchor's class, or -1.
        embeddings: Each anchor's unit embedding, if the classes have names to match.
        text: The unit embeddings of those names.
    """

    space: Space
    anchors: np.ndarray
    labels: np.ndarray
    embeddings: np.ndarray | None
    text: np.ndarray | None

    @classmethod
    def fit(cls, task: Task) -> Self | None:
        """None if there are too few images to tell what is usual."""
        labelled = _spread_over_classes(task.labels)[:MOST_ANCHORS]
        views = {
            view: np.vstack([rows[labelled], task.pool[view][:MOST_ANCHORS]])
            for view, rows in task.examples.items()
        }
        count = len(next(iter(views.values())))
        if count <= NEIGHBOURS // 2:
            return None
        space = Space.fit(views)
        labels = np.full(count, -1)
        labels[: len(labelled)] = task.labels[labelled]
        embeddings = None if task.text is None else unit(views["embedding"]).astype(np.float16)
        return cls(space, unit(space.project(views)), labels, embeddings, task.text)

    @property
    def examples(self) -> np.ndarray:
        """The anchors that have a label."""
        return self.anchors[self.labels >= 0]

    def score(self, views: Views) -> np.ndarray:
        """From 0 to 1 for each image. Above `THRESHOLD`, it looks like none of the classes."""
        found, similarity = nearest(self.space.project(views), self.anchors, NEIGHBOURS + 1)
        # The nearest anchor may be the image itself.
        isolation = _standardised(-similarity[:, 1:4].mean(axis=1), self._usual_isolation)
        log_odds = (
            OFFSET
            - REACH_WEIGHT * np.log(self._reach[found].mean(axis=1) + LEAST_REACH)
            # Some known images always lie apart, so only the far tail counts in full.
            + ISOLATION_WEIGHT * np.logaddexp(0, isolation - 2)
        )
        if self.text is not None:
            misfit = _misfit(unit(views["embedding"]) @ self.text.T)
            misfit = _standardised(misfit, self._usual_misfit)
            log_odds += NAME_WEIGHT * self._name_skill**2 * misfit
        return (1 + np.tanh(log_odds / 2)) / 2

    def with_classes(self, old: Sequence[str], new: Sequence[str], text: np.ndarray) -> Self:
        """The same for the classes `new`. The examples of a dropped class join the pool."""
        column = {name: index for index, name in enumerate(new)}
        renumbered = np.array([*(column.get(name, -1) for name in old), -1])
        return type(self)(self.space, self.anchors, renumbered[self.labels], self.embeddings, text)

    def to_part(self) -> Part:
        """The stored form."""
        fields = ("anchors", "labels", "embeddings", "text")
        arrays = {name: getattr(self, name) for name in fields if getattr(self, name) is not None}
        return Part("walk", arrays=arrays, parts={"space": self.space.to_part()})

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        space, arrays = Space.from_part(part.parts["space"]), part.arrays
        named = arrays.get("embeddings"), arrays.get("text")
        return cls(space, arrays["anchors"], arrays["labels"], *named)

    @cached_property
    def _neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        found, similarity = nearest(self.anchors, self.anchors, NEIGHBOURS + 1)
        return found[:, 1:], similarity[:, 1:]

    @cached_property
    def _name_cosines(self) -> np.ndarray:
        assert self.embeddings is not None and self.text is not None
        return self.embeddings.astype(np.float32) @ self.text.T

    @cached_property
    def _name_skill(self) -> float:
        """How well the names alone label the examples: 0 by chance, 1 without error."""
        labelled = self.labels >= 0
        if not labelled.any():
            return UNTESTED_NAME_SKILL
        right = np.mean(self._name_cosines[labelled].argmax(axis=1) == self.labels[labelled])
        chance = 1 / self._name_cosines.shape[1]
        return max(float(right - chance) / (1 - chance), 0)

    @cached_property
    def _usual_misfit(self) -> np.ndarray:
        return np.quantile(_misfit(self._name_cosines), [0.16, 0.5])

    @cached_property
    def _usual_isolation(self) -> np.ndarray:
        return np.quantile(-self._neighbours[1][:, :3].mean(axis=1), [0.16, 0.5])

    @cached_property
    def _reach(self) -> np.ndarray:
        """How often a walk from each anchor ends at an example, as a multiple of the usual."""
        from scipy import sparse

        found, similarity = self._neighbours
        count, degree = found.shape
        starts = np.arange(0, count * degree + 1, degree)
        edges = sparse.csr_array(
            (similarity.clip(1e-3).ravel(), found.ravel(), starts), (count,) * 2
        )
        edges = edges + edges.T
        step = sparse.diags_array(WALK_GOES_ON / edges.sum(axis=1)) @ edges
        ends = seeds = self._seeds()
        for _ in range(WALK_STEPS):
            ends = seeds + step @ ends
        # Walks spread thin over a class that fills much of the pool, which is no novelty.
        sizes = np.bincount(ends.argmax(axis=1), minlength=seeds.shape[1])
        reach = ends @ np.maximum(sizes / (2 * np.median(sizes[sizes > 0])), 1)
        return reach / np.median(reach[reach > 0])

    def _seeds(self) -> np.ndarray:
        """(anchors, classes): each class's examples, or else the best matches for its name."""
        classes = self.labels.max() + 1 if self.text is None else len(self.text)
        seeds = (self.labels[:, None] == np.arange(classes)).astype(np.float32)
        if self.text is not None:
            (named,) = np.nonzero(~seeds.any(axis=0))
            lead = self._name_cosines - self._name_cosines.mean(axis=1, keepdims=True)
            seeds[np.argsort(-lead[:, named], axis=0)[:SEEDS_BY_NAME], named] = 1
        return seeds / seeds.sum(axis=0).clip(1)


def _misfit(cosines: np.ndarray) -> np.ndarray:
    """Low if one name matches well, both in itself and against the other names."""
    return cosines.mean(axis=1) / 2 - cosines.max(axis=1)


def _standardised(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Deviations measured on the low side, which foreign images do not widen."""
    low, middle = usual
    return (values - middle) / max(middle - low, 1e-3)


def _spread_over_classes(labels: np.ndarray) -> np.ndarray:
    """Positions in an order that gives each class its first example before any has a second."""
    by_class = np.argsort(labels, kind="stable")
    turn = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return by_class[np.argsort(turn, kind="stable")]
