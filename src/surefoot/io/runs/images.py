"""Whether the files at a run's paths are still the ones that it saw."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from surefoot import progress
from surefoot._utils.chunks import sampled_rows
from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.paths import Skipped, as_text
from surefoot.io.runs.run import Run
from surefoot.io.store.outputs import file_digest

ABSENT = (-1, -1)
MAX_READ = 500  # files, unless one of them differs

log = logging.getLogger(__name__)


def check_images(run: Run) -> list[Skipped]:
    """Refuse a run whose images are gone or mostly replaced. Name and list a few replaced."""
    if not any((run.root / name).exists() for name in run.paths):
        raise InputError(
            f"The images are not in {run.root}: it has no {run.paths[0]}. "
            "If their folder has moved, name it with --images."
        )
    if not (replaced := replaced_images(run)):
        return []
    finding = (
        f"Other images now lie at {len(replaced):,} of this run's {len(run.paths):,} paths in "
        f"{run.root}: {some([as_text(name) for name in replaced])}."
    )
    if 2 * len(replaced) >= sum((run.root / name).exists() for name in run.paths):
        raise InputError(f"{finding} Name the right folder with --images, or classify these.")
    log.warning("%s They are left out.", finding)
    return [Skipped(name, "another image now lies at this path") for name in replaced]


def replaced_images(run: Run, rows: Iterable[int] | None = None) -> list[str]:
    """The paths that now hold other content. A file is read only if its time has changed."""
    if not run.digests or run.stamps is None:
        return []
    rows = np.arange(len(run.paths)) if rows is None else np.fromiter(rows, int)
    now, then = stamps_of(run.root, [run.paths[row] for row in rows]), run.stamps[rows]
    present = (now[:, 0] >= 0) & (then[:, 0] >= 0)
    replaced = present & (now[:, 0] != then[:, 0])
    doubtful = np.flatnonzero(present & ~replaced & (now[:, 1] != then[:, 1]))
    # In a copied project every time has changed, and reading all of it could take hours.
    sample = doubtful[sampled_rows(len(doubtful), MAX_READ)]
    for some_rows in (sample, np.setdiff1d(doubtful, sample)):
        if not len(some_rows):
            break
        with progress.task("Checking images", len(some_rows)) as advance:
            for index, row in zip(some_rows, rows[some_rows], strict=True):
                replaced[index] = file_digest(run.root / run.paths[row]) != run.digests[row]
                advance(1)
        if not replaced[sample].any():
            break
    return [run.paths[row] for row in rows[replaced]]


def stamps_of(root: Path, paths: list[str]) -> np.ndarray:
    """(N, 2) each file's size and time of change."""

    def stamp(path: str) -> tuple[int, int]:
        try:
            status = (root / path).stat()
        except (OSError, ValueError):
            return ABSENT
        return status.st_size, status.st_mtime_ns

    return np.array([stamp(path) for path in paths], np.int64).reshape(-1, 2)
