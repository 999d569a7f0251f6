"""What a run's sidecar holds."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.estimate.result import Estimate
from surefoot.io.paths import Skipped
from surefoot.scores import Scores


@dataclass(frozen=True, eq=False)
class Run:
    """The N images of one run, their full scores, and the model's settings and examples.

    Attributes:
        root: The folder that `paths` are relative to.
        label_next: The rows most worth labelling, the best first.
        accuracy: The run's one estimate. Its evidence has the cause "measured" if it was.
        columns: Arrays with an entry for each row, such as `reviewed`, `camera` or `box`.
        missed: The share of images that are not background and yet go unchecked.
        digests: The SHA-256 of each image file, if known.
        stamps: (N, 2) each file's size and time of change, as `write_run` found them.
        edited: Whether the table differs, or may differ, from the one that was written.
    """

    root: Path
    paths: list[str]
    scores: Scores
    settings: dict[str, Any]
    skipped: list[Skipped]
    label_next: list[int]
    accuracy: Estimate
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    missed: Estimate | None = None
    digests: Sequence[bytes] = ()
    stamps: np.ndarray | None = None
    edited: bool = False

    @property
    def labelled(self) -> np.ndarray:
        """(N,) whether the user gave each row its label."""
        return np.asarray(self.columns.get("reviewed", np.zeros(len(self.paths))), bool)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for runs that gave the same images the same answers, and otherwise not."""
        digest = hashlib.sha256(json.dumps([self.paths, self.scores.classes]).encode())
        rows = np.arange(len(self.scores))
        digest.update(self.scores.logits[rows, self.scores.predictions].astype("<f4").tobytes())
        return digest.hexdigest()
