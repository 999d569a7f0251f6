"""What a fit and a prediction return. The terminal, JSON and files all render these."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from surefoot._utils.notebook import Displayed
from surefoot.classifier.findings import Suspect
from surefoot.estimate import Estimate, nuclear_norm
from surefoot.estimate.missed import Discards, not_background
from surefoot.estimate.outlook import ClassOutlook, class_outlooks, safe_rows_to_check
from surefoot.io.paths import Skipped, as_text
from surefoot.io.runs import Run, write_run
from surefoot.metrics import ReliabilityBin
from surefoot.openset.novelty import THRESHOLD
from surefoot.scores import Scores

DECIMALS = 4
FRAME_COLUMNS = ("camera", "burst", "capture_time")


@dataclass(frozen=True)
class FitSummary:
    """What a fit used.

    Attributes:
        encoders: The image encoders that the model runs.
        precision: What it runs them in.
        first_stage: The cascade's encoder, if there is a cascade.
        sent_on: The share of such images that then need the `encoders`.
        examples: The number of distinct examples of each class.
        unlabelled: The number of distinct unlabelled images that it learned from.
        encoded: How many of all those were new to the cache.
        held_out: The reliability of the examples when each is held out, if there are enough.
        held_out_scores: Their scores when held out, in the order of the model's examples.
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
    held_out_scores: Scores | None = None
    first_stage: str | None = None
    sent_on: float = 1.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Displayed):
    """The answers for N readable images, and what they say about the whole set.

    What concerns the whole set is worked out when it is first read.

    Attributes:
        root: The folder that `paths` are relative to.
        scores: The full (N, C) scores.
        estimate: Works out `estimated_accuracy`.
        suggest: Works out `label_next`.
        novelty: (N,) from 0 to 1: how unlike every class each image looks, if the model can tell.
        labelled: (N,) whether the label is the user's own.
        digests: What tells each image's content from any other.
        in_memory: The images that have no file, by their entry in `paths`.
        frames: On camera-trap cards, each row's camera, burst, capture_time, box, video_time and
            key_frame.
        audited_missed: What an audit measured, which then stands for `missed`.
        encoded: How many images were new to the cache.
        origin: The model's settings and examples.
    """

    root: Path
    paths: list[str]
    scores: Scores
    estimate: Callable[[], Estimate]
    suggest: Callable[[], np.ndarray]
    novelty: np.ndarray | None = None
    labelled: np.ndarray | None = None
    digests: Sequence[bytes] = ()
    in_memory: Mapping[str, Any] = field(default_factory=dict)
    frames: Mapping[str, np.ndarray] = field(default_factory=dict)
    audited_missed: Estimate | None = None
    target_accuracy: float | None = None
    target_recall: float | None = None
    skipped: list[Skipped] = field(default_factory=list)
    encoded: int = 0
    origin: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<Predictions: {len(self):,} images, estimated accuracy {self.estimated_accuracy}>"

    def __getstate__(self) -> dict[str, Any]:
        # A copy for another process takes the results, and not the encoders that work them out.
        return vars(self.with_estimate(self.estimated_accuracy).with_label_next(self.label_next))

    @property
    def labels(self) -> list[str]:
        """Each image's predicted class."""
        return _names(self.scores, self.scores.predictions)

    @property
    def confidence(self) -> np.ndarray:
        """(N,) the probability that each label is right."""
        return self.scores.confidence

    @cached_property
    def runner_up(self) -> np.ndarray:
        """(N,) the column of each image's second class."""

        def second(chunk: Scores, rows: slice) -> np.ndarray:
            logits = chunk.shifted_logits()
            logits[np.arange(len(chunk)), chunk.predictions] = -np.inf
            return logits.argmax(axis=1)

        return np.concatenate(self.scores.map_chunks(second))

    @property
    def unknown(self) -> np.ndarray | None:
        """(N,) whether each image looks like none of the classes."""
        return None if self.novelty is None else self.novelty > THRESHOLD

    @cached_property
    def estimated_accuracy(self) -> Estimate:
        """The share of `labels` that is right, the user's own included, with a 90% interval."""
        return self.estimate()

    @cached_property
    def label_next(self) -> np.ndarray:
        """The rows most worth labelling, the best first."""
        return self.suggest()

    @cached_property
    def classes(self) -> list[ClassOutlook]:
        """Each class's estimated count, precision and recall."""
        return class_outlooks(self.scores, self.estimated_accuracy, self.labelled)

    @cached_property
    def nuclear_norm(self) -> float:
        """A score for ranking runs, which is not an accuracy."""
        return nuclear_norm(self.scores)

    @cached_property
    def not_background(self) -> np.ndarray | None:
        """(N,) the chance that each image is not of the background class, if there is one."""
        return None if self._background is None else not_background(self.scores, self._background)

    @cached_property
    def check(self) -> np.ndarray | None:
        """(N,) under a target accuracy or recall, the images to check so that the rest meet it."""
        masks = []
        if (target := self.target_accuracy) is not None:
            accuracy = self.estimated_accuracy
            masks.append(safe_rows_to_check(self.confidence, accuracy, target, self.labelled))
        if self.target_recall is not None and self._discards:
            masks.append(self._discards.to_check(self.target_recall))
        return np.logical_or.reduce(masks) if masks else None

    @cached_property
    def missed(self) -> Estimate | None:
        """Of all that is not background, the share that is called so and not marked to check.

        On camera-trap cards it counts bursts.
        """
        if self.audited_missed or not self._discards:
            return self.audited_missed
        return self._discards.missed(self.check)

    @property
    def _background(self) -> int | None:
        name = self.origin.get("background")
        return self.scores.classes.index(name) if name in self.scores.classes else None

    @cached_property
    def _discards(self) -> Discards | None:
        if self._background is None:
            return None
        accuracy, bursts = self.estimated_accuracy, self.frames.get("burst")
        return Discards.of(self.scores, self._background, accuracy, self.labelled, bursts)

    def with_estimate(self, accuracy: Estimate) -> Self:
        """The same answers under another estimate of them all, such as one that was measured."""
        return replace(self, estimate=partial(replace, accuracy))

    def with_label_next(self, rows: Sequence[int] | np.ndarray) -> Self:
        """The same answers with other rows to label next."""
        return replace(self, suggest=partial(np.array, rows, np.int64))

    def columns(self) -> dict[str, Any]:
        """The table that `save` writes, ready for a data frame."""
        ranks = np.ma.masked_all(len(self), np.int32)
        ranks[self.label_next] = 1 + np.arange(len(self.label_next))
        second = np.exp(self.scores.log_probability_of(self.runner_up))
        columns = {
            **answer_columns(self.paths, self.scores),
            "confidence": self.confidence.round(DECIMALS),
            "runner_up": _names(self.scores, self.runner_up),
            "runner_up_confidence": second.round(DECIMALS),
            "not_background": _rounded(self.not_background),
            **{name: self.frames[name].tolist() for name in FRAME_COLUMNS if self.frames},
            "novelty": _rounded(self.novelty),
            "unknown": self.unknown,
            "check": self.check,
            "label_next": ranks.tolist(),
            "reviewed": self.labelled if np.any(self.labelled) else None,
        }
        return {name: column for name, column in columns.items() if column is not None}

    def run(self) -> Run:
        """What `save` writes beside the table."""
        targets = {"target_accuracy": self.target_accuracy, "target_recall": self.target_recall}
        columns = {
            "reviewed": self.labelled,
            "novelty": self.novelty,
            "unknown": self.unknown,
            "check": self.check,
            **self.frames,
        }
        return Run(
            root=self.root,
            paths=self.paths,
            scores=self.scores,
            settings=self.origin | targets,
            skipped=self.skipped,
            label_next=self.label_next.tolist(),
            accuracy=self.estimated_accuracy,
            columns={name: column for name, column in columns.items() if column is not None},
            missed=self.missed,
            digests=self.digests,
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the table as CSV, Parquet or JSON Lines, with the run's sidecar beside it.

        Returns its path, which is another if a program holds `path` open.
        """
        return write_run(self.run(), self.columns(), path)


def answer_columns(paths: Sequence[str], scores: Scores) -> dict[str, list[Any]]:
    """The first three columns of the table."""
    return {
        "path": [as_text(path) for path in paths],
        "label": _names(scores, scores.predictions),
        "confidence": scores.confidence.round(DECIMALS).tolist(),
    }


def _rounded(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None else values.round(DECIMALS)


def _names(scores: Scores, columns: np.ndarray) -> list[str]:
    return [scores.classes[column] for column in columns.tolist()]
