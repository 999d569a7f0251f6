"""SVL-Adapter: a small network on self-supervised features, blended with the zero-shot logits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from surefoot._utils.rows import unit
from surefoot.adapt.baselines.base import Setting, Weights, sample_images, scaled_text
from surefoot.adapt.baselines.gradient import GradientHead
from surefoot.adapt.task import Task, Views
from surefoot.scores import Scores

PSEUDO_LABELS_PER_CLASS = 16
LAMBDA_STEPS = 20
POOL_LIMIT = 20_000  # ample for a mean confidence and for 16 sure images a class


class SvlAdapterAuto(GradientHead):
    """SVL-Adapter*: the zero-shot logits' share, λ, is their mean confidence on the pool.

    A class without examples learns from pseudo-labels. With no examples at all, this is the
    paper's zero-shot version.
    """

    name = "svl-adapter-auto"
    views = ("embedding", "ssl")
    learns_from_pool = True

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        text = scaled_text(task)
        zero_shot = Scores.from_logits(unit(sample_images(task, "embedding", POOL_LIMIT)) @ text)
        adapter = self.trainer.svl_adapter(with_pseudo_labels(task, zero_shot))
        automatic = float(zero_shot.confidence.mean())
        for setting in settings:
            yield {"text": text, "lambda": setting.get("lambda", automatic), **adapter}

    def logits(self, weights: Weights, views: Views) -> np.ndarray:
        hidden = np.maximum(views["ssl"] @ weights["hidden"] + weights["hidden_bias"], 0)
        adapted = hidden @ weights["output"] + weights["output_bias"]
        share = weights["lambda"]
        return share * (unit(views["embedding"]) @ weights["text"]) + (1 - share) * adapted


class SvlAdapter(SvlAdapterAuto):
    """SVL-Adapter with λ tuned on held-out examples. Where there are none, λ is automatic."""

    name = "svl-adapter"
    grid: ClassVar[Sequence[Setting]] = (
        {},
        *({"lambda": step / LAMBDA_STEPS} for step in range(LAMBDA_STEPS, -1, -1)),
    )

    def merits(self, scores: Scores, labels: np.ndarray) -> np.ndarray:
        return scores.predictions == labels  # as published


def with_pseudo_labels(task: Task, zero_shot: Scores) -> Task:
    """Give each class that has no examples the pool images that are most surely predicted as it.

    A class that is never predicted takes the one image in which it is likeliest.
    """
    missing = np.setdiff1d(np.arange(len(task.classes)), task.labels)
    if not len(missing):
        return task
    probabilities, predictions = zero_shot.probabilities, zero_shot.predictions
    chosen = []
    for index in missing:
        ranked = np.argsort(-probabilities[:, index], kind="stable")
        predicted = ranked[predictions[ranked] == index]
        chosen.append(predicted[:PSEUDO_LABELS_PER_CLASS] if len(predicted) else ranked[:1])
    rows = np.concatenate(chosen)
    added = sample_images(task, "ssl", POOL_LIMIT)[rows]
    # One group that holds whole classes is never held out, so no guess is used for validation.
    group = np.full(len(rows), task.groups.max(initial=0) + 1)
    return replace(
        task,
        examples={"ssl": np.concatenate([task.examples["ssl"], added])},
        labels=np.concatenate([task.labels, np.repeat(missing, list(map(len, chosen)))]),
        groups=np.concatenate([task.groups, group]),
    )
