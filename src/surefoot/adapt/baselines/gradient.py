"""Heads whose weights come from gradient descent. They predict in NumPy, like the others."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from surefoot._utils.rows import unit
from surefoot.adapt.baselines.base import Baseline, Setting, Weights, scaled_text
from surefoot.adapt.baselines.kernel import TipAdapter
from surefoot.adapt.task import Task, Views
from surefoot.errors import InputError

ADAPTED_SHARE = 0.2  # CLIP-Adapter's published residual ratio


class Trainer(Protocol):
    """The gradient descent, which `surefoot.train.adapters` supplies."""

    def clip_adapter(self, task: Task) -> Weights:
        """The matrices "down" and "up" of CLIP-Adapter's bottleneck."""

    def tip_cache(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """Tip-Adapter's keys after training, and their votes."""

    def svl_adapter(self, task: Task) -> Weights:
        """The layers "hidden" and "output" on the view "ssl", each with its "_bias"."""


class GradientHead(Baseline):
    """A head that needs a trainer to fit, but none to load and predict."""

    def __init__(self, *, trainer: Trainer | None = None) -> None:
        self._trainer = trainer

    @property
    def trainer(self) -> Trainer:
        if self._trainer is None:
            raise InputError(f"To fit, use surefoot.classifier.methods.create_head({self.name!r}).")
        return self._trainer


class ClipAdapter(GradientHead):
    """Mixes the embedding with a bottleneck network's output, then compares it with the names."""

    name = "clip-adapter"

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        yield {"text": scaled_text(task), **self.trainer.clip_adapter(task)}

    def logits(self, weights: Weights, views: Views) -> np.ndarray:
        raw = views["embedding"]
        adapted = np.maximum(np.maximum(raw @ weights["down"], 0) @ weights["up"], 0)
        return unit(ADAPTED_SHARE * adapted + (1 - ADAPTED_SHARE) * raw) @ weights["text"]


class TipAdapterF(GradientHead, TipAdapter):
    """Tip-Adapter with trained keys. They are trained at the first setting, and then tuned."""

    name = "tip-adapter-f"

    def cache(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        return self.trainer.tip_cache(task)
