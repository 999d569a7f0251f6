"""Replaced by `labelled.read_labelled`."""

from pathlib import Path
from typing import Any

from surefoot.io.scores import files
from surefoot.io.scores.labelled import read_labelled


def is_top1(path: Path, kind: Any) -> bool:
    if files.is_numpy(path):
        return False
    return bool(files.open_scores_table(path, kind, None)[0].find("confidence"))


def read_top1(path: Path, labels: Any, label_column: Any) -> Any:
    return read_labelled(path, labels, label_column=label_column).measured
