"""A run's sidecar: all that the table of predictions leaves out."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.io.atomic import atomic_path
from surefoot.io.folders import Skipped
from surefoot.scores import Scores

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    """The images of one run, their full scores, and the model's settings and examples."""

    root: Path
    paths: list[str]
    scores: Scores
    settings: dict[str, Any]
    skipped: list[Skipped]


def sidecar_path(table: str | os.PathLike[str]) -> Path:
    """Where the sidecar of a table of predictions lies."""
    return Path(f"{os.fspath(table)}.run.npz")


@contextmanager
def writing_sidecar(run: Run, table: str | os.PathLike[str]) -> Iterator[None]:
    """Write the sidecar, which takes its place only if the block writes the table too.

    It is also a score file, so `evaluate`, `calibrate` and `estimate` read it.
    """
    record = {
        "format_version": FORMAT_VERSION,
        "root": str(run.root),
        "paths": run.paths,
        "settings": run.settings,
        "skipped": [asdict(item) for item in run.skipped],
    }
    with atomic_path(sidecar_path(table)) as scratch:
        np.savez(
            scratch,
            logits=run.scores.logits,
            classes=np.array(run.scores.classes),
            run=np.frombuffer(json.dumps(record).encode(), np.uint8),
        )
        yield
