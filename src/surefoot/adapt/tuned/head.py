"""The head of a prompt-tuned model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Protocol, Self

import numpy as np

from surefoot._utils.part import Part
from surefoot._utils.rows import unit
from surefoot.adapt.embedding_head import EmbeddingHead
from surefoot.adapt.gate import Gate
from surefoot.adapt.task import Task, Views, is_mixed, zero_shot_logits
from surefoot.calibrate.dac import DistanceAware, scale_rows
from surefoot.scores import Scores


class TunedText(Protocol):
    """A text tower with learned prompts."""

    @property
    def depends_on_image(self) -> bool:
        """Whether a class has another embedding for each image."""

    def embed_frozen(self, classes: Sequence[str]) -> np.ndarray:
        """(C, width) unit embeddings under the plain template."""

    def cosines(self, images: np.ndarray, classes: Sequence[str]) -> np.ndarray:
        """(N, C) between unit images and their own embeddings of the classes."""


class TunedHead(EmbeddingHead):
    """Cosines with tuned class names, then the gate if only some have examples, then DAC.

    Attributes:
        side: The model's text side, which is stored apart from the head.
        text_, frozen_: (C, width) embeddings of the classes, after and before tuning.
        base_: The classes that the prompts were tuned on, which `labels_` index.
    """

    name: ClassVar[str] = "tuned"

    def __init__(self, side: TunedText, *, dac: bool = True) -> None:
        self.side, self.dac = side, dac

    def fit(self, task: Task) -> Self:
        """Take a task whose text and examples went through the tuned towers."""
        super().fit(task)
        taught, self.labels_ = np.unique(task.labels, return_inverse=True)
        self.base_ = [task.classes[column] for column in taught]
        self.frozen_ = self.side.embed_frozen(task.classes)
        self.frozen_base_, self.tuned_base_ = self.frozen_[taught], task.text[taught]
        self.examples_, self.groups_ = unit(task.examples["embedding"]), task.groups
        return self._prepare()

    def _fit_examples(self, task: Task) -> None:
        """The prompts have seen every example, so none can speak for the accuracy."""

    def tuned_logits(self, views: Views) -> np.ndarray:
        """(N, C) as the papers define them: before the gate and DAC."""
        if self.side.depends_on_image:
            return self.logit_scale_ * self.side.cosines(unit(views["embedding"]), self.classes_)
        return zero_shot_logits(views, self.text_, self.logit_scale_)

    def uncalibrated(self, views: Views) -> Scores:
        """The scores before DAC."""
        logits = self.tuned_logits(views)
        if self._gate:
            frozen = zero_shot_logits(views, self.frozen_, self.logit_scale_)
            logits = self._gate.share_out(logits, frozen, unit(views["embedding"]))
        return Scores.from_logits(logits, self.classes_)

    def predict(self, views: Views) -> Scores:
        scores = self.uncalibrated(views)
        return scale_rows(scores, self._scales[scores.predictions]) if self.dac else scores

    def with_classes(self, classes: Sequence[str], text: np.ndarray) -> Self:
        head = super().with_classes(classes, text)
        head.frozen_ = self.side.embed_frozen(classes)
        return head._prepare()

    def to_part(self) -> Part:
        part = super().to_part()
        arrays = {
            "frozen": self.frozen_,
            "frozen_base": self.frozen_base_,
            "tuned_base": self.tuned_base_,
            "examples": self.examples_,
            "labels": self.labels_,
            "groups": self.groups_,
        }
        if self._gate:
            arrays["gate"] = self._gate.weights
        settings = part.settings | {"base": self.base_, "dac": self.dac}
        return replace(part, settings=settings, arrays=part.arrays | arrays)

    @classmethod
    def from_part(cls, part: Part, side: TunedText) -> Self:
        """Rebuild what `to_part` stored, around the model's text side."""
        head, arrays = cls(side, dac=part.settings["dac"])._restore(part), part.arrays
        head.base_, head.frozen_ = part.settings["base"], arrays["frozen"]
        head.frozen_base_, head.tuned_base_ = arrays["frozen_base"], arrays["tuned_base"]
        head.examples_, head.labels_ = arrays["examples"], arrays["labels"]
        head.groups_ = arrays["groups"]
        return head._prepare(part.arrays.get("gate"))

    def _prepare(self, gate_weights: np.ndarray | None = None) -> Self:
        """Work out the gate and DAC's scales for the present classes."""
        dac = DistanceAware(self.frozen_base_, self.tuned_base_)
        self._scales = dac.scales(self.frozen_, self.text_)
        column = {name: index for index, name in enumerate(self.classes_)}
        labels = np.array([column.get(name, -1) for name in self.base_])[self.labels_]
        kept = labels >= 0
        examples, taught = self.examples_[kept], np.isin(np.arange(len(column)), labels)
        self._gate: Gate | None = None
        if gate_weights is not None:
            self._gate = Gate(taught, examples, gate_weights)
        elif is_mixed(taught):
            frozen = self.logit_scale_ * examples @ self.frozen_.T
            self._gate = Gate.fit(examples, labels[kept], self.groups_[kept], frozen)
        return self
