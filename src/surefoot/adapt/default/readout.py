"""The outcome of self-training as a fixed function of an image."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surefoot._utils.part import Part
from surefoot.adapt.default.confidence import describe_answers
from surefoot.adapt.default.problem import Rows
from surefoot.adapt.default.self_training import Outcome
from surefoot.adapt.default.signals import ExampleFit, by_class
from surefoot.adapt.default.smoother import with_intercept
from surefoot.adapt.neighbours import BURST, nearest


@dataclass(frozen=True)
class Readout:
    """From an image's point and zero-shot logits to its logits.

    Attributes:
        signal_weights, offsets, inputs: As in `Outcome`.
        votes: (width + 1, C) the pool's weighted votes, as a linear function of a point.
        points: (N, width) the fitted rows.
        corrections: (N, C) what leaving a row's burst out did to its logits. An image takes on
            that of the row it resembles, so that the pool's images are no surer than new ones.
    """

    examples: ExampleFit
    signal_weights: np.ndarray
    votes: np.ndarray
    offsets: np.ndarray
    inputs: np.ndarray
    points: np.ndarray
    corrections: np.ndarray

    @classmethod
    def of(cls, rows: Rows, examples: ExampleFit, outcome: Outcome) -> Self:
        terms = zip(rows.smoothers, outcome.vote_weights.T, strict=True)
        votes = np.sum([one.coefficients(outcome.voters) * weight for one, weight in terms], axis=0)
        plain = cls(
            examples,
            outcome.signal_weights,
            votes,
            outcome.offsets,
            outcome.inputs,
            rows.points[:0],
            outcome.logits[:0],
        )
        corrections = outcome.logits - plain(rows.points, rows.zero_shot)[0]
        return replace(plain, points=rows.points, corrections=corrections.astype(np.float16))

    def __call__(self, points: np.ndarray, zero_shot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, C) logits, and what `describe_answers` says of them."""
        signals = by_class(self.examples.signals(points, zero_shot))
        logits = (self.signal_weights[:, None] @ signals)[:, 0].T + self.offsets
        logits += with_intercept(points) @ self.votes
        if len(self.points):
            found, similarity = nearest(points, self.points, 1)
            likeness = np.interp(similarity, [BURST - 0.05, BURST + 0.05], [0, 1])
            logits += likeness * self.corrections[found[:, 0]]
        similarity = self.examples.similarity(points)
        return logits, describe_answers(logits, signals, similarity, self.inputs)

    def to_part(self) -> Part:
        """The stored form."""
        arrays = {
            "signal_weights": self.signal_weights,
            "votes": self.votes,
            "offsets": self.offsets,
            "inputs": self.inputs,
            "points": self.points,
            "corrections": self.corrections,
        }
        return Part("readout", arrays=arrays, parts={"examples": self.examples.to_part()})

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        keys = "signal_weights", "votes", "offsets", "inputs", "points", "corrections"
        return cls(ExampleFit.from_part(part.parts["examples"]), *(part.arrays[k] for k in keys))
