"""Prompt tuners as methods of the classifier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surefoot._utils.rows import unit
from surefoot.adapt.task import Task
from surefoot.adapt.tuned.head import TunedHead
from surefoot.classifier.settings import Settings
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import Source
from surefoot.encode.text import TextSide
from surefoot.encode.tower import Tower
from surefoot.errors import InputError
from surefoot.train.prompts.text_side import PromptedText
from surefoot.train.prompts.tower import PromptedTower

KEPT_PER_CLASS = 32  # examples that the head keeps, to tell their classes from added names


def fit_tuned(
    settings: Settings, *, task: Task, images: Sequence[Source], text: TextSide, encoder: Encoder
) -> tuple[list[Tower], TextSide, TunedHead]:
    """The towers, text side and head of a model tuned on the task's examples, the `images`."""
    taught = np.unique(task.labels)
    if len(taught) < 2:
        raise InputError(
            f"The prompt tuner {settings.method} needs examples of at least two classes. "
            "Give them with --examples, or leave out --method."
        )
    from surefoot.train.prompts.learning import learn

    precision = encoder.runtime.precision
    exact = precision == "fp32"
    weights = learn(settings.method, task, images, text, steps=settings.tuner_steps, exact=exact)
    kept = np.concatenate([np.flatnonzero(task.labels == c)[:KEPT_PER_CLASS] for c in taught])
    towers, examples = encoder.towers, {"embedding": task.examples["embedding"][kept]}
    if "visual" in weights:
        towers = [PromptedTower(text.checkpoint, weights={"visual": weights.pop("visual")})]
        tuned = Encoder(towers, precision=precision, ray=settings.ray)
        examples = tuned.features([images[row] for row in kept])
    side = PromptedText(text.checkpoint, text.template, weights, exact=exact)
    if side.depends_on_image:
        side.weights["typical"] = unit(examples["embedding"]).mean(axis=0)
    task = replace(
        task,
        examples=examples,
        labels=task.labels[kept],
        groups=task.groups[kept],
        text=side.embed(task.classes),
    )
    return towers, side, TunedHead(side, dac=settings.dac).fit(task)
