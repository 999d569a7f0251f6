"""Heads that add a kernel over the examples to the zero-shot answer: Tip-Adapter and ProKeR."""

from collections.abc import Iterator, Sequence

import numpy as np

from surefoot._utils.rows import unit
from surefoot.adapt.baselines.base import (
    Baseline,
    Setting,
    Weights,
    affinities,
    one_hot,
    scaled_text,
)
from surefoot.adapt.task import Task, Views


class KernelHead(Baseline):
    def logits(self, weights: Weights, views: Views) -> np.ndarray:
        features = unit(views["embedding"])
        kernel = affinities(features @ weights["keys"].T, weights["beta"])
        return features @ weights["text"] + kernel @ weights["values"]


class TipAdapter(KernelHead):
    """Each example votes for its class, by its affinity to the image."""

    name = "tip-adapter"
    # The authors' start for ImageNet, then a range that covers their other data sets.
    grid = (
        {"alpha": 1.17, "beta": 1.0},
        *({"alpha": a, "beta": b} for a in (1.0, 3.0, 10.0, 30.0, 100.0) for b in (2.0, 5.5, 15.0)),
    )

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        (keys, votes), text = self.cache(task), scaled_text(task)
        for setting in settings:
            values = setting["alpha"] * votes
            yield {"text": text, "keys": keys, "values": values, "beta": setting["beta"]}

    def cache(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The keys that an image is compared with, and each key's vote for each class."""
        votes = one_hot(task)
        counts = votes.sum(axis=0)
        # A class with more examples gets no more votes in all.
        return unit(task.examples["embedding"]), votes * (counts.mean() / counts)


class ProKeR(KernelHead):
    """Kernel ridge regression on what the text cosines get wrong."""

    name = "proker"
    grid = tuple(
        {"beta": beta, "penalty": penalty}
        for beta in (2.0, 0.5, 5.0)
        for penalty in (0.5, 0.1, 0.02, 2.0)
    )

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        from scipy.linalg import solve

        keys = unit(task.examples["embedding"])
        cosines = (keys @ keys.T).astype(np.float64)
        residuals = one_hot(task) - keys @ task.text.T
        for setting in settings:
            kernel = affinities(cosines, setting["beta"])
            kernel[np.diag_indices(len(keys))] += setting["penalty"]
            values = solve(kernel, residuals, assume_a="pos", overwrite_a=True).astype(np.float32)
            yield {"text": task.text.T, "keys": keys, "values": values, "beta": setting["beta"]}
