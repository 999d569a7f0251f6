"""Moved to `surefoot.io.runs`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.estimate.result import Estimate
from surefoot.io import runs
from surefoot.io.paths import as_text
from surefoot.io.runs import check_images, read_run, sidecar
from surefoot.io.store.outputs import file_digest, sidecar_path

__all__ = ["Run", "as_text", "check_images", "read_run", "sidecar_path", "writing_sidecar"]


class Run(runs.Run):
    def __init__(self, *fields: Any) -> None:
        bounds = (fields[6].get(name, 0) for name in ("value", "low", "high"))
        super().__init__(*fields[:6], Estimate(*bounds))  # type: ignore


@contextmanager
def writing_sidecar(run: Run, table: str | os.PathLike[str]) -> Iterator[None]:
    yield
    np.savez(sidecar_path(table), **sidecar._arrays(run, Path(table), file_digest(table)))
