"""Tables that log only each row's prediction and its confidence."""

from typing import TypeGuard

import numpy as np

from surefoot._utils.labels import agree, as_number, row_name, some
from surefoot.errors import InputError
from surefoot.io.scores.columns import (
    CONFIDENCES,
    PREDICTIONS,
    find_labels,
    holds_fractions,
    kind_named,
)
from surefoot.io.scores.files import FilePath, Source, naming, read_labels
from surefoot.io.tables.table import Table
from surefoot.metrics.outcomes import Outcomes
from surefoot.scores import Kind


def is_top1(table: Source, kind: Kind | None) -> TypeGuard[Table]:
    """Whether the table has a confidence, and neither its names nor `kind` point to full scores."""
    if not isinstance(table, Table) or not (confidence := table.find(*CONFIDENCES)):
        return False
    scored = [
        name
        for name, cells in table.head.items()
        if name != confidence and (kind_named(name) or (kind and holds_fractions(cells)))
    ]
    return len(scored) < 2 and not set(table.lists) & set(table.names if kind else scored)


def read_top1(table: Table, labels: FilePath | None, label_column: str | None) -> Outcomes:
    """Outcomes from `confidence` with either `correct`, or a prediction and a label."""
    if not len(table):
        raise InputError(f"{table.path} has no rows.")
    confidence = table.numbers([str(table.find(*CONFIDENCES))])
    truth = None if labels else find_labels(table, label_column)
    # `surefoot classify` calls its prediction `label`.
    predicted = table.find(*PREDICTIONS, "label")
    if predicted not in (None, truth) and (labels or truth):
        actual = (
            read_labels(labels, label_column, len(table), table)
            if labels
            else table.text(str(truth))
        )
        with naming(table.path):
            correct = _compare(table.text(str(predicted)), np.ravel(actual).astype(str).tolist())
    elif column := table.find("correct", "is_correct"):
        correct = np.array([as_number(cell) for cell in table.text(column)])
    else:
        raise InputError(
            f"{table.path} needs a prediction and a true label (or --labels) beside each "
            f"confidence, or a column `correct`. It has {some(table.names)}."
        )
    with naming(table.path):
        return Outcomes.from_arrays(confidence, correct)


def _compare(predicted: list[str], actual: list[str]) -> np.ndarray:
    if len(predicted) != len(actual):
        raise InputError(f"There are {len(predicted)} predictions but {len(actual)} labels.")
    for what, cells in (("prediction", predicted), ("label", actual)):
        if "" in cells:
            raise InputError(f"The {what} in {row_name(cells.index(''))} is empty.")
    return agree(predicted, actual)
