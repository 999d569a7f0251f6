"""Tables with one column of scores: a top-1 log, a long table, or a task with two classes."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

import numpy as np

from surefoot._utils.labels import as_number, match_label, match_labels, some
from surefoot._utils.validation import SLACK
from surefoot.errors import InputError
from surefoot.io.scores.columns import PREFIX, kind_named
from surefoot.io.tables import columns
from surefoot.io.tables.arrays import ArrayTable
from surefoot.io.tables.table import Table
from surefoot.scores import Kind

CORRECT = ("correct", "is_correct")
TELLING_ROWS = 20  # so many confidences do not sort by class by chance
RARE = 0.02


@dataclass(frozen=True)
class Top1Log:
    """The columns of a table that keeps only each row's prediction and its confidence."""

    table: Table
    confidence: str
    predicted: str | None

    def __str__(self) -> str:
        predicted = f"{self.predicted!r} as the prediction and " if self.predicted else ""
        return f"Read as a top-1 log, with {predicted}{self.confidence!r} as its confidence."


def find_top1(
    table: Table,
    kind: Kind | None,
    score_columns: str | None,
    truth: str | None,
    *,
    labelled: bool = False,
) -> Top1Log | None:
    """The table as a top-1 log, if it is one.

    Args:
        truth: The column of true classes.
        labelled: Whether another file has them.
    """
    if (score := _lone_score(table, kind, score_columns)) is None:
        return None
    stated = columns.find_predictions(table, truth)
    predicted = stated or columns.find_labels(table, besides=truth)
    log = Top1Log(table, score, predicted)
    if columns.is_one_of(score, columns.CONFIDENCES) and not score_columns:
        return log
    values = table.numbers([score])[:, 0]
    names = np.array(match_labels(table.text(predicted)) if predicted else [""] * len(table))
    classes = _by_score(names, values)
    if len(classes) > 2:
        # A column such as `category` may merely describe the rows of a binary task.
        return log if stated or np.mean(values < 0.5 / len(classes)) < RARE else None
    if "logits" in (kind, kind_named(score)) or not 0 <= values.min() <= values.max() <= 1:
        return None
    if not (truth or labelled) and predicted is None and table.find(*CORRECT):
        return log
    if predicted and (stated or truth or labelled):
        return log if _are_confidences(values, names, classes) else None
    if score_columns or values.min() < 0.5 or len(values) < TELLING_ROWS:
        return None
    if predicted and as_number(classes[0]) is None:
        return log
    for name, cells in table.head.items():
        if name != truth and len(set(cells)) == 2:
            raise InputError(
                f"{table.path}: {score!r} is never below 0.5. If it is the confidence of {name!r}, "
                "call that `prediction`. If it is the second class's, give it as --score-columns."
            )
    return None


def _are_confidences(values: np.ndarray, predicted: np.ndarray, classes: list[str]) -> bool:
    """Whether these are the scores of each row's prediction, and not of one of two `classes`."""
    lower, upper = values[predicted == classes[0]], values[predicted == classes[-1]]
    thresholded = lower.max() <= upper.min() and np.ptp(values) > 0
    if thresholded and (values.min() < 0.5 or len(values) >= TELLING_ROWS):
        return False
    # Of two classes, the predicted one has at least half; but there may be others, never predicted.
    return bool(values.min() >= 0.5 or (len(classes) == 2 and np.median(lower) >= 0.5))


def two_classes(table: Table, score: str, truth: str | None) -> list[str] | None:
    """The other class and then the one that a lone `score` is for, where the table tells."""
    match = PREFIX.fullmatch(score)
    own = match["name"] if match else ""
    predicted = columns.find_predictions(table, truth)
    for column in filter(None, (predicted, truth)):
        names = np.array(match_labels(table.text(column)))
        classes = [name for name in dict.fromkeys(names.tolist()) if name]
        if len(classes) == 2 and (scored := own and match_label(own, classes)):
            return [*(name for name in classes if name != scored), scored]
        if len(classes) == 2 and column == predicted and not own:
            return [name for name in _by_score(names, table.numbers([score])[:, 0]) if name]
    return ["1", "0"] if as_number(own) == 0 else None


def widened(table: Table, kind: Kind | None, asked: str | None) -> tuple[Table, str] | None:
    """A long table, with a row for each item and class, as one with a row for each item."""
    if (score := _lone_score(table, kind, asked)) is None:
        return None
    values, files = table.numbers([score])[:, 0], columns.find_files(table)
    others = [n for n in table.names if n != score and not columns.holds_fractions(table.head[n])]
    usual = [n for n in others if columns.is_one_of(n, (*columns.LABELS, *columns.PREDICTIONS))]
    keys = [n for n in others if n not in usual and (n == files or columns.is_identifier(n))]
    pairs = list(
        product(
            sorted(keys, key=lambda name: name != files), sorted(usual, key=columns.is_identifier)
        )
    )
    # Under other names, a long table shows by probabilities that add up to 1 for each item.
    width = len(table) / max(values.clip(0, 1).sum(), 1)
    unusual = (
        list(permutations(others, 2))
        if width > 1.9 and abs(np.rint(width) / width - 1) < SLACK
        else []
    )

    @cache
    def codes(name: str) -> np.ndarray:
        return _codes((name == files and columns.file_names(table)) or table.text(name))

    for key, column in pairs + unusual:
        items = codes(key)
        if len(table) < 2 * (items.max() + 1):
            continue
        if (key, column) not in pairs and np.abs(np.bincount(items, values) - 1).max() > SLACK:
            continue
        once_each = len(np.unique(items * len(table) + codes(column))) == len(table)
        if once_each and (wide := _pivot(table, score, values, column, items)):
            return wide, f"Read as a long table, with {score!r} for each {key!r} and {column!r}."
    return None


def _pivot(
    table: Table, score: str, values: np.ndarray, column: str, items: np.ndarray
) -> Table | None:
    labels = match_labels(table.text(column))
    names, first = sorted(set(labels)), np.unique(items, return_index=True)[1]
    classes = _codes([*names, *labels])[len(names) :]
    cells = {n: np.array(table.text(n), object) for n in table.names if n not in (score, column)}
    kept = {name: c[first] for name, c in cells.items() if (c == c[first][items]).all()}
    if len(first) * len(names) == len(table):
        matrix = values[np.lexsort((classes, items))].reshape(len(first), -1)
        sure = kind_named(score) or columns.is_one_of(score, columns.CONFIDENCES)
        prefix = "logit" if kind_named(score) == "logits" else "prob" if sure else "score"
        kept |= {f"{prefix}_{name}": matrix[:, k] for k, name in enumerate(names)}
    elif len(names) == len(table):  # a column that merely numbers the rows
        return None
    elif values.min() >= 0 and np.bincount(items, values).max() <= 1 + SLACK:  # the top few
        by_score = np.lexsort((-values, items))
        best = by_score[np.unique(items[by_score], return_index=True)[1]]
        kept |= {"prediction": np.array(labels)[best], "confidence": values[best]}
    elif values.min() >= 0 and values.max() <= 1:
        return None  # several detections in an image, each with its own answer
    else:
        raise InputError(
            f"{table.path} lacks the {score!r} of some of {some(names)} for some items."
        )
    return ArrayTable(table.path, kept, len(first))


def _lone_score(table: Table, kind: Kind | None, asked: str | None) -> str | None:
    """The confidence or score, unless the names or `kind` point to a column for each class."""
    fractional = [name for name, cells in table.head.items() if columns.holds_fractions(cells)]
    bare = [n for n in table.names if (match := PREFIX.fullmatch(n)) and not match["name"]]
    if not bare and columns.find_predictions(table):
        bare = [name for name in fractional if not PREFIX.fullmatch(name)] * (len(fractional) == 1)
    score = table.find(*columns.CONFIDENCES) or (bare[0] if len(bare) == 1 else None)
    others = {*filter(kind_named, table.names), *(fractional if kind else ())} - {score}
    if asked:
        score, others = table.find(asked), set()
    listed = set(table.lists) & set(table.names if kind and not asked else (*others, score))
    return score if len(others) < 2 and not listed else None


def _by_score(names: np.ndarray, values: np.ndarray) -> list[str]:
    """The classes that occur, from that with the lowest mean score."""
    classes, codes = np.unique(names, return_inverse=True)
    return list(classes[np.argsort(np.bincount(codes, values) / np.bincount(codes))].tolist())


def _codes(cells: list[str]) -> np.ndarray:
    """Each cell's number, in order of first appearance."""
    code: dict[str, int] = {}
    return np.array([code.setdefault(cell, len(code)) for cell in cells])
