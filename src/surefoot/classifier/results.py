"""What a fit and a prediction return. The terminal, JSON and files all render these."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from surefoot._utils.notebook import Displayed
from surefoot.classifier.findings import Suspect
from surefoot.estimate import Estimate
from surefoot.estimate.outlook import ClassOutlook, safe_rows_to_check
from surefoot.io.images.folders import Skipped
from surefoot.io.store.runs import Run, as_text, writing_sidecar
from surefoot.metrics import ReliabilityBin
from surefoot.scores import Scores

DECIMALS = 4


@dataclass(frozen=True)
class FitSummary:
    """What a fit used.

    Attributes:
        encoders: The image encoders that the model runs.
        precision: What it runs them in.
        examples: The number of distinct examples of each class.
        unlabelled: The number of distinct unlabelled images.
        encoded: How many of all those were new to the cache.
        held_out: The reliability of the examples when each is held out, if there are enough.
    """

    method: str
    encoders: list[str]
    precision: str
    examples: dict[str, int]
    unlabelled: int
    encoded: int
    suspects: list[Suspect]
    skipped_examples: list[Skipped]
    skipped_unlabelled: list[Skipped]
    held_out: tuple[ReliabilityBin, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Displayed):
    """The answers for N readable images, and what they say about the whole set.

    Attributes:
        root: The folder that `paths` are relative to.
        scores: The full (N, C) scores.
        runner_up: (N,) the column of each image's second class.
        novelty: (N,) from 0 to 1: how unlike every class each image looks, if the model can tell.
        unknown: (N,) whether it looks like none of the classes.
        label_next: The rows most worth labelling, the best first.
        classes: Estimated count, precision and recall of each class.
        encoded: How many images were new to the cache.
        origin: The model's settings and examples.
    """

    root: Path
    paths: list[str]
    scores: Scores
    runner_up: np.ndarray
    novelty: np.ndarray | None
    unknown: np.ndarray | None
    target_accuracy: float | None
    label_next: np.ndarray
    estimated_accuracy: Estimate
    nuclear_norm: float
    classes: list[ClassOutlook]
    skipped: list[Skipped]
    encoded: int
    origin: dict[str, Any]

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<Predictions: {len(self):,} images, estimated accuracy {self.estimated_accuracy}>"

    @property
    def labels(self) -> list[str]:
        """Each image's predicted class."""
        return self._names(self.scores.predictions)

    @property
    def confidence(self) -> np.ndarray:
        """(N,) the probability that each label is right."""
        return self.scores.confidence

    @cached_property
    def check(self) -> np.ndarray | None:
        """(N,) under a target accuracy, the images to check by eye so that the rest meet it."""
        if self.target_accuracy is None:
            return None
        return safe_rows_to_check(self.confidence, self.estimated_accuracy, self.target_accuracy)

    def columns(self) -> dict[str, Any]:
        """The table that `save` writes, ready for a data frame."""
        ranks = np.ma.masked_all(len(self), np.int32)
        ranks[self.label_next] = 1 + np.arange(len(self.label_next))
        columns = {
            "path": [as_text(path) for path in self.paths],
            "label": self.labels,
            "confidence": self.confidence.round(DECIMALS),
            "runner_up": self._names(self.runner_up),
            "runner_up_confidence": np.exp(self.scores.log_probability_of(self.runner_up)).round(
                DECIMALS
            ),
            "novelty": None if self.novelty is None else self.novelty.round(DECIMALS),
            "unknown": self.unknown,
            "check": self.check,
            "label_next": ranks.tolist(),
        }
        return {name: column for name, column in columns.items() if column is not None}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table as CSV, Parquet or JSON Lines, with the run's sidecar beside it."""
        from surefoot.io.tables.files import write_table

        settings = self.origin | {"target_accuracy": self.target_accuracy}
        suggested, accuracy = self.label_next.tolist(), self.estimated_accuracy.bounds()
        run = Run(self.root, self.paths, self.scores, settings, self.skipped, suggested, accuracy)
        with writing_sidecar(run, path):
            write_table(self.columns(), path)

    def _names(self, columns: np.ndarray) -> list[str]:
        return [self.scores.classes[column] for column in columns.tolist()]
