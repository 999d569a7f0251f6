"""A fitted model and its folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from surefoot._utils.part import Part
from surefoot.adapt import Head, Views
from surefoot.classifier import kinds
from surefoot.classifier.cascade import Cascade
from surefoot.classifier.settings import prior_by_name
from surefoot.encode.text import TextSide
from surefoot.encode.tower import Tower
from surefoot.errors import InputError
from surefoot.io.store import parts
from surefoot.openset.novelty import Novelty


@dataclass(frozen=True)
class Model:
    """A fixed function from an image to class scores.

    Attributes:
        text: What turns new class names into embeddings, if the model can take any.
        novelty: What tells images that look like none of the classes.
        cascade: The first stage, which spares most images the `towers`.
        origin: The settings and examples that it was fitted with.
    """

    classes: tuple[str, ...]
    towers: Sequence[Tower]
    head: Head
    text: TextSide | None = None
    novelty: Novelty | None = None
    origin: dict[str, Any] = field(default_factory=dict)
    cascade: Cascade | None = None

    @cached_property
    def labelled(self) -> dict[bytes, int]:
        """By content digest, the column of each example that a person labelled."""
        examples = self.origin.get("examples", {})
        if "digest" not in examples:  # format 1, or a trained network
            return {}
        column = {name: index for index, name in enumerate(self.classes)}
        rows = zip(examples["digest"], examples["label"], examples["confirmed"], strict=True)
        return {
            bytes.fromhex(digest): column[label]
            for digest, label, confirmed in rows
            if confirmed and label in column
        }

    def answer(self, views: Views) -> tuple[np.ndarray, np.ndarray]:
        """The logits and novelty of images, by the full pass."""
        logits = self.head.predict(views).logits
        return logits, self.novelty.score(views) if self.novelty else np.zeros(len(logits))

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        """A model for other classes. Kept names keep their examples. It has no cascade."""
        if self.text is None:
            raise InputError(
                "This model cannot read class names, so its classes are fixed. "
                "Fit a new one with `surefoot fit`."
            )
        embeddings = self.text.embed(classes)
        head = self.head.with_classes(classes, embeddings)
        novelty = self.novelty and self.novelty.with_classes(self.classes, classes, embeddings)
        return replace(self, classes=classes, head=head, novelty=novelty, cascade=None)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model folder. An earlier model there stays whole until the last step."""
        parts.check_model_folder(Path(folder))
        for checkpoint in (tower.checkpoint for tower in self.towers if tower.checkpoint):
            checkpoint.copy_into(Path(folder))
        towers = {str(index): tower.to_part() for index, tower in enumerate(self.towers)}
        members = {
            "head": self.head,
            "text": self.text,
            "novelty": self.novelty,
            "cascade": self.cascade,
        }
        stored = {name: member.to_part() for name, member in members.items() if member}
        settings = {"classes": list(self.classes), "origin": self.origin}
        root = Part("classifier", settings, parts={"towers": Part("list", parts=towers), **stored})
        parts.save_folder(root, folder)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a model folder."""
        root, folder = parts.load_folder(folder), Path(folder)
        with parts.reading(folder):
            towers = root.parts["towers"].parts.values()
            head = root.parts["head"]
            text, novelty, cascade = map(root.parts.get, ("text", "novelty", "cascade"))
            side = kinds.class_of(text, kinds.TEXT_SIDES).from_part(text, folder) if text else None
            classes, origin = tuple(root.settings["classes"]), root.settings["origin"]
            return cls(
                classes,
                [kinds.class_of(part, kinds.TOWERS).from_part(part, folder) for part in towers],
                kinds.head_of(head, side),
                side,
                Novelty.from_part(novelty) if novelty else None,
                origin | {"prior": prior_by_name(origin, classes)},
                Cascade.from_part(cascade, folder) if cascade else None,
            )
