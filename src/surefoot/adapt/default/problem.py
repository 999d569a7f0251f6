"""What self-training starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot.adapt.default.regressions import Array
from surefoot.adapt.default.signals import ExampleFit, by_class
from surefoot.adapt.default.smoother import Smoother
from surefoot.adapt.default.statistics import describe
from surefoot.adapt.neighbours import bursts_of, group_means, independence

# One fit follows fine detail and the other only broad classes, so the schedule has a choice.
IMAGE_PENALTY, BURST_PENALTY = 0.25, 0.8


@dataclass(frozen=True)
class Problem:
    """N rows, of examples and of the pool, and C classes.

    Attributes:
        signals: (C, SIGNALS, N).
        statistics: (C, STATISTICS).
        smoothers: From (N, C) soft labels to what the other images, and the other bursts, say.
        known: (N, C) 1 where a row is an example of a class.
        mass: (N,) each row's share of the pool, which is 0 for an example.
        similarity: (N,) to the nearest example.
        remoteness: (N,) from `Space.remoteness`. A class that fills the pool lies at its centre.
        prior: (C,) the class shares, if the user gave them.
    """

    signals: Array
    statistics: Array
    smoothers: Sequence[Callable[[Array], Array]]
    known: Array
    mass: Array
    similarity: Array
    remoteness: Array
    prior: Array | None = None


@dataclass(frozen=True)
class Rows:
    """The examples and then the pool, before any label is looked at.

    Attributes:
        points: (N, width) in the task's `Space`.
        zero_shot: (N, C) logits.
        examples: How many rows are examples.
        bursts: (N,) groups of near-identical frames.
    """

    points: np.ndarray
    remoteness: np.ndarray
    zero_shot: np.ndarray
    examples: int
    bursts: np.ndarray
    smoothers: tuple[Smoother, Smoother]

    @classmethod
    def of(
        cls, points: np.ndarray, remoteness: np.ndarray, zero_shot: np.ndarray, examples: int
    ) -> Self:
        copies, bursts = bursts_of(points)
        smoothers = Smoother(points, copies, IMAGE_PENALTY), Smoother(points, bursts, BURST_PENALTY)
        return cls(points, remoteness.clip(-1.5, 1.5), zero_shot, examples, bursts, smoothers)

    def problem(
        self, shown: np.ndarray, labels: np.ndarray, groups: np.ndarray, prior: np.ndarray | None
    ) -> tuple[Problem, ExampleFit]:
        """The problem in which only the rows `shown` have `labels`, and the fit to those."""
        known = np.zeros(self.zero_shot.shape, np.float32)
        known[shown, labels] = 1
        mass, pool = np.zeros(len(known), np.float32), self.bursts[self.examples :]
        # A prior is a claim about the images as they were given, bursts and all.
        mass[self.examples :] = independence(pool) if prior is None else 1
        mass /= max(mass.sum(), 1e-9)
        fit = ExampleFit.fit(self.points[shown], self.zero_shot[shown], labels, groups)
        signals = fit.signals(self.points, self.zero_shot)
        for name in ("burst_name_logit", "burst_kernel_fit"):
            signals[name] = group_means(signals[name], self.bursts)[self.bursts]
        similarity = fit.similarity(self.points)
        statistics = describe(
            signals,
            self.points,
            self.remoteness,
            known,
            mass,
            self.bursts,
            mass @ similarity,
            fit.name_trust,
        )
        return Problem(
            by_class(signals),
            statistics,
            self.smoothers,
            known,
            mass,
            similarity,
            self.remoteness,
            prior,
        ), fit
