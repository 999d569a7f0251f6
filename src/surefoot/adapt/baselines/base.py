"""What the baseline heads share: tuning, calibration, name-only classes and storage."""

from abc import abstractmethod
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from surefoot import progress
from surefoot._utils.part import Part
from surefoot.adapt.embedding_head import EmbeddingHead, HeldOut
from surefoot.adapt.folds import held_out_folds, keep_examples
from surefoot.adapt.gate import Gate
from surefoot.adapt.task import Task, Views, zero_shot_logits
from surefoot.calibrate.temperature import fit_temperature
from surefoot.errors import InputError
from surefoot.scores import Scores

Weights = dict[str, Any]  # arrays and numbers by name
Setting = dict[str, float]

ROWS_AT_ONCE = 2048  # bounds the memory of an images × examples kernel
TEMPERATURES: list[float] = np.geomspace(1e-3, 1e3, 2000).tolist()


class Baseline(EmbeddingHead):
    """A published method. A subclass gives its `grid`, `learn` and `logits`.

    Group-aware cross-validation picks the setting from the grid, and its held-out scores fit a
    temperature and anchor the accuracy estimate. Where nothing can be held out, as at one shot,
    the head takes the first setting, and is on average as sure as the checkpoint is alone.

    A class that the method cannot learn, for want of examples, keeps its zero-shot probability.
    The learned classes share the rest.

    Attributes:
        learned_: The classes that `weights_` score.
        setting_: The chosen hyper-parameters.
    """

    grid: ClassVar[Sequence[Setting]] = ({},)  # the default first; earlier entries win ties
    learns_from_pool: ClassVar[bool] = False  # whether a pool can stand in for examples

    @abstractmethod
    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        """Yield the weights for each setting in turn, sharing the work between them."""

    @abstractmethod
    def logits(self, weights: Weights, views: Views) -> np.ndarray:
        """The method's own output, of shape (images, learned classes)."""

    def _fit_examples(self, task: Task) -> HeldOut | None:
        task = self._learnable(task)
        self.learned_ = task.classes
        self.setting_ = self.grid[0]
        held_out = None
        folds = held_out_folds(task.labels, task.groups)
        with progress.task(f"Fitting {self.name}", len(folds) + 1) as advance:
            if folds:
                held_out = self._tune(task, folds, advance)
            self.weights_ = next(self.learn(task, [self.setting_]))
            if not folds:
                self.temperature_ = self._temperature_as_sure_as_zero_shot(task)
            advance(1)
        return held_out

    def _temperature_as_sure_as_zero_shot(self, task: Task) -> float:
        """A head that has learned from its own guesses would be up to 56 points too sure."""
        views = {view: sample_images(task, view, ROWS_AT_ONCE) for view in self.views}
        zero_shot = Scores.from_logits(zero_shot_logits(views, task.text, task.logit_scale))
        own = Scores.from_logits(self.logits(self.weights_, views))
        target = zero_shot.confidence.mean()
        first = bisect(TEMPERATURES, False, key=lambda t: own.scaled(t).confidence.mean() <= target)
        return TEMPERATURES[min(first, len(TEMPERATURES) - 1)]

    def _learnable(self, task: Task) -> Task:
        if self.learns_from_pool and len(task.pool["embedding"]):
            return task
        shown, labels = np.unique(task.labels, return_inverse=True)
        if len(shown) < 2:
            others = ", or unlabelled images" if self.learns_from_pool else ""
            raise InputError(
                f"The method {self.name} needs examples of at least two classes{others}. "
                "The methods auto and zero-shot work from names alone."
            )
        classes = tuple(task.classes[index] for index in shown)
        return replace(task, classes=classes, labels=labels, text=task.text[shown], prior=None)

    def _tune(self, task: Task, folds: list[np.ndarray], advance: progress.Advance) -> HeldOut:
        by_fold = []
        for held in folds:
            views = keep_examples(task, held).examples
            fitted = self.learn(keep_examples(task, ~held), self.grid)
            by_fold.append([self.logits(weights, views) for weights in fitted])
            advance(1)
        rows = np.concatenate([np.flatnonzero(held) for held in folds])
        labels = task.labels[rows]
        candidates = [Scores.from_logits(logits) for logits in np.concatenate(by_fold, axis=1)]
        temperatures = [fit_temperature(scores, labels) for scores in candidates]
        scaled = list(map(Scores.scaled, candidates, temperatures))
        # Each class counts alike, so that a large one cannot gain at a small one's expense.
        weights = 1 / np.bincount(labels)[labels]
        merits = [self.merits(scores, labels) @ weights for scores in scaled]
        best = int(np.round(merits, 9).argmax())
        self.setting_, self.temperature_ = self.grid[best], temperatures[best]
        logits = np.full((len(rows), len(self.classes_)), -np.inf)
        logits[:, [self.classes_.index(name) for name in task.classes]] = scaled[best].logits
        return logits, rows

    def merits(self, scores: Scores, labels: np.ndarray) -> np.ndarray:
        """How well each held-out example was scored. With so few, likelihood beats accuracy."""
        return scores.log_probability_of(labels)

    def predict(self, views: Views) -> Scores:
        count = len(views["embedding"])
        logits = np.empty((count, len(self.classes_)), np.float32)
        for start in range(0, count, ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            logits[rows] = self._with_named_classes({v: views[v][rows] for v in self.views})
        return Scores.from_logits(logits, self.classes_)

    def _with_named_classes(self, views: Views) -> np.ndarray:
        column_of = {name: column for column, name in enumerate(self.learned_)}
        columns = np.array([column_of.get(name, -1) for name in self.classes_])
        learned = columns >= 0
        own = self.logits(self.weights_, views)[:, columns[learned]] / self.temperature_
        if learned.all():
            return own
        zero_shot = zero_shot_logits(views, self.text_, self.logit_scale_)
        if not learned.any():
            return zero_shot
        logits = zero_shot.copy()
        logits[:, learned] = own
        return Gate.of_names(learned).share_out(logits, zero_shot, views["embedding"])

    def to_part(self) -> Part:
        settings = {
            "learned": list(self.learned_),
            "setting": self.setting_,
            "temperature": self.temperature_,
        }
        arrays = {k: v for k, v in self.weights_.items() if isinstance(v, np.ndarray)}
        numbers = {k: v for k, v in self.weights_.items() if k not in arrays}
        part = super().to_part()
        weights = Part("weights", numbers, arrays)
        return replace(
            part, settings=part.settings | settings, parts=part.parts | {"weights": weights}
        )

    @classmethod
    def from_part(cls, part: Part) -> Self:
        head = cls()._restore(part)
        head.learned_ = tuple(part.settings["learned"])
        head.setting_ = part.settings["setting"]
        head.temperature_ = part.settings["temperature"]
        head.weights_ = part.parts["weights"].settings | part.parts["weights"].arrays
        return head


def one_hot(task: Task) -> np.ndarray:
    """The examples' labels as an (examples, classes) matrix."""
    return (task.labels[:, None] == np.arange(len(task.classes))).astype(np.float32)


def scaled_text(task: Task) -> np.ndarray:
    """The (width, classes) matrix that turns unit embeddings into zero-shot logits."""
    return np.ascontiguousarray(task.logit_scale * task.text.T, np.float32)


def affinities(cosines: np.ndarray, sharpness: float) -> np.ndarray:
    """The kernel of Tip-Adapter and ProKeR, exp(−β(1 − cosine))."""
    return np.exp(sharpness * (cosines - 1))


def sample_images(task: Task, view: str, limit: int) -> np.ndarray:
    """At most `limit` images of the pool, or else of the examples: the same ones in every view."""
    rows = task.pool[view] if len(task.pool[view]) else task.examples[view]
    if len(rows) <= limit:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), limit, replace=False))]
