"""Which columns of a table hold the scores and the labels, and what their names say."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from surefoot.errors import InputError
from surefoot.io.csv_layout import loose
from surefoot.labels import as_number, some
from surefoot.scores import Kind

if TYPE_CHECKING:
    from surefoot.io.tables import Table

# In order of preference: beside `true_label`, `label` is the prediction.
LABELS = (
    *("true_label", "true_class", "y_true", "ground_truth", "truth", "actual"),
    *("label", "labels", "target", "targets", "class", "y"),
)
PREDICTIONS = (
    *("pred_label", "predicted_label", "predicted_class", "y_pred"),
    *("prediction", "predicted", "pred"),
)
CONFIDENCES = ("confidence", "conf")
IDENTIFIER = re.compile(r"(.*[_ -])?(id|index|idx)|row|fold|group|split|unnamed: \d+", re.I)
PREFIX = re.compile(
    r"(?:(?P<logits>logits?)|(?P<probabilities>prob(?:a|s|as|ability|abilities)?)|p|scores?)"
    r"(?:[_ .:-]|(?=\d)|$)(?P<name>.*)",
    re.I | re.S,
)
TELLING_ROWS = 10  # a logit is never a whole number this many times running


def holds_fractions(cells: Sequence[str]) -> bool:
    """Whether any cell is a number that is not whole."""
    return any(number % 1 > 0 for number in _numbers(cells))


def find_labels(table: "Table", asked: str | None) -> str | None:
    """The label column: the one asked for, or one with a usual name."""
    if asked is not None:
        return table.require(asked)
    found = (table.find(name) for name in LABELS)
    return next((n for n in found if n is not None and not holds_fractions(table.head[n])), None)


def pick_scores(table: "Table", asked: str, labels: str | None) -> list[str]:
    """The columns named in `asked`, separated by commas. A name may hold wildcards."""
    picked: list[str] = []
    for pattern in map(str.strip, asked.split(",")):
        exact = table.find(pattern)
        matches = [n for n in table.names if n != labels and fnmatch.fnmatchcase(n, pattern)]
        picked += matches if matches and exact is None else [table.require(pattern)]
    return picked


def find_scores(table: "Table", others: Sequence[str | None], kind: Kind | None) -> list[str]:
    """The columns that plainly hold scores. Where that is not plain, an error asks for them."""
    reserved = set(map(loose, PREDICTIONS + CONFIDENCES))
    descriptive = set(map(loose, (*LABELS, "correct")))
    head = table.head
    numeric = [
        name
        for name, cells in head.items()
        if name not in others
        and loose(name) not in reserved
        and (name in table.lists or _mostly_numbers(cells) or kind_named(name))
        and not name.startswith("Unnamed: ")
        and (
            holds_fractions(cells) or not (IDENTIFIER.fullmatch(name) or loose(name) in descriptive)
        )
    ]
    for said in (kind, "logits", "probabilities"):
        if said and (named := [name for name in numeric if kind_named(name) == said]):
            return named
    if len(prefixed := [name for name in numeric if PREFIX.fullmatch(name)]) > 1:
        return prefixed
    whole = [name for name in numeric if not holds_fractions(head[name])]
    stems = Counter(re.sub(r"\d+$", "", name) for name in numeric)
    odd = []
    if len(whole) < len(numeric) and kind == "probabilities":
        return [n for n in numeric if n not in whole or set(_numbers(head[n])) <= {0, 1}]
    if len(whole) < len(numeric):
        odd = [n for n in whole if sum(abs(x) < 1e4 for x in _numbers(head[n])) >= TELLING_ROWS]
        odd += [n for n in whole if any(1e4 < x < float("inf") for x in _numbers(head[n]))]
    if len(stems) > 1 and max(stems.values()) > len(numeric) / 2:
        odd += [name for name in numeric if stems[re.sub(r"\d+$", "", name)] == 1]
    if odd and kind == "logits":
        raise InputError(
            f"{table.path}: cannot tell whether the column {odd[0]!r} holds scores. "
            f"Name the score columns with --score-columns; the numeric ones are {some(numeric)}."
        )
    return numeric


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


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * len(_numbers(cells)) >= max(1, sum(map(bool, cells)))


def _numbers(cells: Sequence[str]) -> list[float]:
    # Generous, so that a column of "12%" is refused by name later rather than passed over.
    cleaned = (cell.replace(",", ".").replace("−", "-").strip(" %'") for cell in cells)
    numbers = (as_number(cell) for cell in cleaned if cell.lower() not in ("true", "false"))
    return [number for number in numbers if number is not None]
