"""Which columns of a table hold the scores, and what their names say."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.tables.columns import (
    CONFIDENCES,
    LABELS,
    PREDICTIONS,
    holds_fractions,
    is_identifier,
    numbers_among,
)
from surefoot.io.tables.table import Table, loose
from surefoot.scores import Kind, Scores

TOP1_NAMES = frozenset(map(loose, PREDICTIONS + CONFIDENCES))
DESCRIPTIVE_NAMES = frozenset(map(loose, (*LABELS, "correct", "fold", "group", "split")))
PREFIX = re.compile(
    r"(?:(?P<logits>logits?)|(?P<probabilities>prob(?:a|s|as|ability|abilities)?)|p|scores?)"
    r"(?:[_ .:-]|(?=\d)|$)(?P<name>.*)",
    re.I | re.S,
)
MASK = -1e3
TELLING_ROWS = 10  # a logit is never a whole number this many times running


def pick_scores(table: Table, asked: str, labels: str | None) -> list[str]:
    """The columns named in `asked`, separated by commas. A name may hold wildcards."""
    picked: list[str] = []
    for pattern in map(str.strip, asked.split(",")):
        exact = table.find(pattern)
        matches = [n for n in table.names if n != labels and fnmatch.fnmatchcase(n, pattern)]
        picked += matches if matches and exact is None else [table.require(pattern)]
    return picked


def find_scores(table: Table, others: Sequence[str | None], kind: Kind | None) -> list[str]:
    """The columns that plainly hold scores. Where that is not plain, an error asks for them."""
    names = [n for n in table.names if n not in others and not n.startswith("Unnamed: ")]
    for said in (kind, "logits", "probabilities"):
        if said and (named := [name for name in names if kind_named(name) == said]):
            return named
    numeric = [name for name in names if _may_hold_scores(table, name)]
    if len(prefixed := [name for name in numeric if PREFIX.fullmatch(name)]) > 1:
        return prefixed
    if not numeric:
        raise InputError(
            f"{table.path} has no column of scores for each class. It has {some(table.names)}."
        )
    if all(holds_fractions([name]) for name in numeric):
        raise InputError(f"{table.path} needs a header, but starts with {some(table.names)}.")
    head = table.head
    whole = [name for name in numeric if not holds_fractions(head[name])]
    if len(whole) == len(numeric):
        whole = []
    if kind != "logits":  # a wrong choice shows in the sums
        return [n for n in numeric if n not in whole or set(numbers_among(head[n])) <= {0, 1}]
    # A class that is masked with a large negative number is whole too.
    odd = [name for name in whole if max(numbers_among(head[name]), default=MASK) > MASK]
    odd = odd if len(table) >= TELLING_ROWS else []
    stems = [re.sub(r"\d+$", "", name) for name in numeric]
    usual, uses = Counter(stems).most_common(1)[0]
    if uses > len(numeric) / 2:
        odd += [name for name, stem in zip(numeric, stems, strict=True) if stem != usual]
    if odd:
        raise InputError(
            f"{table.path}: cannot tell whether the column {odd[0]!r} holds scores. "
            f"Name the score columns with --score-columns; the numeric ones are {some(numeric)}."
        )
    return numeric


def in_class_order(columns: list[str]) -> list[str]:
    """`z0`, `z1`, ... by their numbers, which labels then refer to. Other names stay in place."""
    stem = re.sub(r"\d+$", "", columns[0])
    numbered = [f"{stem}{number}" for number in range(len(columns))]
    return numbered if set(numbered) == set(columns) else columns


def check_numbering(scores: Scores, labels: np.ndarray) -> None:
    """Refuse labels that count the named columns in plainly another order than the table's."""
    count, right = scores.n_classes, np.count_nonzero(scores.predictions == labels)
    plain_gain = len(labels) / 5 + count  # the best of all orders gains about a row a class by luck
    if right + plain_gain >= len(labels) or len(labels) < count:
        return
    from scipy.optimize import linear_sum_assignment

    pairs = np.bincount(labels * count + scores.predictions, minlength=count**2).reshape(count, -1)
    numbers, columns = linear_sum_assignment(pairs, maximize=True)
    if pairs[numbers, columns].sum() > right + plain_gain:
        order = some([scores.classes[column] for column in columns])
        raise InputError(
            f"The labels are numbers, which fit the order {order} far better than the order of "
            "the columns. Give the labels as names, or list the columns in "
            "the labels' order with --score-columns."
        )


def kind_named(column: str) -> Kind | None:
    """The kind that a name such as `logit_cat` or `prob_3` states."""
    match = PREFIX.fullmatch(column)
    if match is None:
        return None
    return "logits" if match["logits"] else "probabilities" if match["probabilities"] else None


def classes_named(columns: Sequence[str]) -> list[str]:
    """Class names: the columns' own, less a prefix such as `prob_` if they all have one."""
    names = [match["name"] for match in map(PREFIX.fullmatch, columns) if match and match["name"]]
    return names if len(names) == len(columns) else list(columns)


def _may_hold_scores(table: Table, name: str) -> bool:
    cells = table.head[name]
    if loose(name) in TOP1_NAMES:
        return False
    if is_identifier(name) or loose(name) in DESCRIPTIVE_NAMES:
        return holds_fractions(cells)
    return name in table.lists or 2 * len(numbers_among(cells)) >= max(1, sum(map(bool, cells)))
