"""Which row of one table describes which row of another: by name wherever there are names."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from surefoot._utils.labels import as_number
from surefoot.errors import InputError
from surefoot.io.paths import NONE, SEVERAL, match_paths
from surefoot.io.tables import columns
from surefoot.io.tables.table import Table, loose

PLAINLY = 1.5  # times the root of the rows: three standard errors of a count, at their widest
NOT_KEYS = (*columns.LABELS, *columns.PREDICTIONS, "runner_up", "order", "label_next")

# How many predictions are right, given the labels' row for each row of scores.
RightAnswers = Callable[[np.ndarray], int]


@dataclass(frozen=True, eq=False)
class Join:
    """One way to match labels with scores. Rows of the two match where their codes do.

    Attributes:
        column: The labels' column that it uses.
        how: The same in words.
        named: Whether it rests on names. Numbers can coincide by chance.
    """

    column: str
    how: str
    label_codes: np.ndarray
    score_codes: np.ndarray
    named: bool = False

    @cached_property
    def rows(self) -> np.ndarray:
        """For each row of scores, its row among the labels, or -1."""
        found = np.flatnonzero(self.label_codes >= 0)
        row_of = np.full(len(self.score_codes), NONE)
        row_of[self.label_codes[found]] = found
        return row_of[self.score_codes]

    @cached_property
    def one_to_one(self) -> bool:
        found = self.label_codes[self.label_codes != NONE]
        return SEVERAL not in found and len(found) == len(set(found)) == (self.rows >= 0).sum()

    def agrees_with(self, other: "Join") -> bool:
        """Whether `other` takes no row that this matches for a different one."""
        matched = self.rows >= 0
        theirs = other.label_codes[self.rows[matched]]
        return bool(((theirs < 0) | (theirs == other.score_codes[matched])).all())


def join_rows(
    labels: Table,
    scores: Table,
    *,
    right_answers: RightAnswers,
    root: Path | None = None,
    cells: Sequence[str] | None = None,
) -> Join | None:
    """The join that the two tables bear out. None if only the order of their rows is left.

    Args:
        root: The folder that the scores' paths start from.
        cells: The labels. With them, a row may be listed twice under the same label.
    """
    ours, theirs = _keys(labels), _keys(scores)
    joins = list(_joins(labels, ours, scores, theirs, root))
    if not any(join.one_to_one for join in joins):
        joins += _joint_key(labels, scores)
    names = sorted((join for join in joins if join.named), key=_merit)
    numbers = sorted((join for join in joins if not join.named), key=_merit)
    if names:
        for other in names[1:]:
            if other.one_to_one and not names[0].agrees_with(other):
                raise _disagreement(labels, scores, names[0], other)
        # Where names repeat, a number may tell their rows apart.
        finer = (j for j in numbers if j.one_to_one and j.agrees_with(names[0]))
        best = names[0] if names[0].one_to_one else next(finer, names[0])
    elif numbers:
        best = _borne_out(numbers, right_answers, labels, scores)
        if len(labels) == len(scores):  # each file may just count its own rows
            in_order = _in_order(best.column, len(scores))
            if (
                not best.agrees_with(in_order)
                and _plainly_best([best, in_order], right_answers) is in_order
            ):
                raise _disagreement(labels, scores, best, in_order)
    else:
        if (named := _naming(labels, ours)) and (other_named := _naming(scores, theirs)):
            raise _no_match(labels, named, scores, other_named)
        return _by_row_number(labels, ours, len(scores), right_answers)
    _check_repeats(best, labels, scores, cells)
    return best


def _keys(table: Table) -> dict[str, list[str]]:
    """The columns that may name the rows: files, identifiers, or cells that never repeat."""
    files, keys = columns.find_files(table), {}
    for name, head in table.head.items():
        if name == files:
            keys[name] = columns.file_names(table) or []
        elif not columns.is_one_of(name, NOT_KEYS) and name not in table.lists:
            named = columns.is_identifier(name) and not columns.holds_fractions(head)
            if (named and 2 * len(set(head)) >= len(head)) or _is_unique_text(head):
                keys[name] = [cell.strip() for cell in table.text(name)]
    return keys


def _is_unique_text(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) > 1 and not columns.holds_fractions(cells)


def _joins(
    labels: Table,
    ours: dict[str, list[str]],
    scores: Table,
    theirs: dict[str, list[str]],
    root: Path | None,
) -> Iterator[Join]:
    files = columns.find_files(labels), columns.find_files(scores)
    shared = set(map(loose, ours)) & set(map(loose, theirs))
    for pair in product(ours, theirs):
        have, wanted = ours[pair[0]], theirs[pair[1]]
        numeric = [_are_numbers(have), _are_numbers(wanted)]
        twins = pair == files or loose(pair[0]) == loose(pair[1])
        if not twins and any(numeric):
            # Under two names, numbers match only as spare identifiers: `id` may be that in 7.jpg.
            spare = (not columns.counts_rows(name) and loose(name) not in shared for name in pair)
            if not all(ok or name in files for ok, name in zip(spare, pair, strict=True)):
                continue
        if pair[0].startswith("Unnamed: ") and all(numeric) and set(have) != set(wanted):
            continue  # each data frame's own index
        if all(numeric):
            have, wanted = _plain_numbers(have), _plain_numbers(wanted)
        as_paths = pair[0] == files[0] or pair[1] == files[1]
        label_codes, score_codes = _codes(have, wanted, as_paths, root)
        matches = np.count_nonzero(label_codes != NONE)
        if matches >= (1 if twins else min(len(have), len(wanted)) / 2):
            how = " and ".join(map(repr, dict.fromkeys(pair)))
            yield Join(pair[0], how, label_codes, score_codes, not any(numeric) or pair == files)
        elif pair == files or (twins and columns.identifies(pair[0]) and not any(numeric)):
            raise _no_match(labels, pair[0], scores, pair[1])


def _joint_key(labels: Table, scores: Table) -> list[Join]:
    """Columns that name a row only together, such as a camera and a frame."""
    shared = [
        name
        for name in labels.names
        if not columns.is_one_of(name, NOT_KEYS) and not name.startswith("Unnamed: ")
        if scores.find(name) and not columns.holds_fractions(labels.head[name])
    ]
    if len(shared) < 2:
        return []
    have, wanted = (
        list(map("\0".join, zip(*map(table.text, shared), strict=True)))
        for table in (labels, scores)
    )
    join = Join(shared[0], " with ".join(map(repr, shared)), *_codes(have, wanted, False, None))
    return [join] if join.one_to_one and (join.rows >= 0).any() else []


def _in_order(column: str, rows: int) -> Join:
    return Join(column, "their order", np.arange(rows), np.arange(rows))


def _codes(
    have: list[str], wanted: list[str], as_paths: bool, root: Path | None
) -> tuple[np.ndarray, np.ndarray]:
    if have == wanted:
        return np.arange(len(have)), np.arange(len(have))
    code = {value: index for index, value in enumerate(dict.fromkeys(wanted))}
    if as_paths:
        found = match_paths(have, list(code), root)
    else:
        folded = {value.casefold(): index for value, index in code.items() if value}
        found = [code[v] if v and v in code else folded.get(v.casefold(), NONE) for v in have]
    return np.array(found), np.array([code[value] for value in wanted])


def _are_numbers(cells: list[str]) -> bool:
    return all(as_number(cell) is not None for cell in cells[:100] if cell)


def _plain_numbers(cells: list[str]) -> list[str]:
    """As a spreadsheet or a data frame may have left them: `007`, `7.0` and `7` are one."""
    return [cell.removesuffix(".0").lstrip("0") or cell[:1] for cell in cells]


def _merit(join: Join) -> tuple[bool, int]:
    return not join.one_to_one, -int((join.rows >= 0).sum())


def _borne_out(
    joins: list[Join], right_answers: RightAnswers, labels: Table, scores: Table
) -> Join:
    others = [join for join in joins[1:] if join.one_to_one and not joins[0].agrees_with(join)]
    if not others:
        return joins[0]
    if best := _plainly_best([joins[0], *others], right_answers):
        return best
    raise _disagreement(labels, scores, joins[0], others[0])


def _plainly_best(joins: list[Join], right_answers: RightAnswers) -> Join | None:
    """A wrong join pairs labels with scores at random, so few predictions are right under it."""
    ranked = sorted(((right_answers(join.rows), join) for join in joins), key=lambda pair: -pair[0])
    margin = PLAINLY * np.sqrt((ranked[0][1].rows >= 0).sum())
    others = (right for right, join in ranked[1:] if not join.agrees_with(ranked[0][1]))
    return ranked[0][1] if ranked[0][0] > next(others, -np.inf) + margin else None


def _by_row_number(
    labels: Table, keys: dict[str, list[str]], rows: int, right_answers: RightAnswers
) -> Join | None:
    """The scores have no names, but the labels may count their rows, from 0 or from 1."""
    stated = labels.find(*columns.ROW_NUMBERS)
    column = stated or next(filter(columns.is_identifier, keys), None)
    if column is None:
        return None
    cells = labels.text(column)
    numbers = np.array(
        [
            int(n) if n is not None and n % 1 == 0 and n <= rows else -9
            for n in map(as_number, cells)
        ]
    )
    places = np.arange(rows)
    joins = [
        Join(column, f"{column!r}, counting from {first}", numbers - first, places)
        for first in (0, 1)
        if numbers.min() >= first and numbers.max() < rows + first
    ]
    if not stated:
        in_order = [_in_order(column, rows)] if len(cells) == rows else []
        joins = [join for join in joins if join.one_to_one]
        return _plainly_best(in_order + joins, right_answers) if in_order else None
    if not joins:
        stray = cells[int(np.argmax((numbers < 0) | (numbers >= rows)))]
        raise InputError(f"{labels.path}: {stray!r} is none of the {rows:,} rows of the scores.")
    if not joins[0].one_to_one:
        raise InputError(f"{labels.path} lists a row twice.")
    return _plainly_best(joins, right_answers) or joins[0]


def _check_repeats(join: Join, labels: Table, scores: Table, cells: Sequence[str] | None) -> None:
    if join.one_to_one:
        return
    seen: dict[int, object] = {}
    for row, code in enumerate(join.label_codes.tolist()):
        label = row if cells is None else cells[row]
        if code == SEVERAL or (code != NONE and seen.setdefault(code, label) != label):
            cause = f"fits several rows of {scores.path}" if code == SEVERAL else "repeats"
            raise InputError(
                f"{labels.path}: the {join.column!r} {labels.text(join.column)[row]!r} {cause}, "
                "so the rows cannot be matched."
            )


def _naming(table: Table, keys: dict[str, list[str]]) -> str | None:
    named = (name for name in keys if columns.identifies(name) or loose(name) == "name")
    return columns.find_files(table) or next(named, None)


def _no_match(labels: Table, ours: str, scores: Table, theirs: str) -> InputError:
    return InputError(
        f"No {ours!r} in {labels.path}, such as {labels.text(ours)[0]!r}, fits a {theirs!r} in "
        f"{scores.path}, such as {scores.text(theirs)[0]!r}. Make them alike or, if the rows are "
        "in the same order, remove one of the two columns."
    )


def _disagreement(labels: Table, scores: Table, first: Join, second: Join) -> InputError:
    return InputError(
        f"Matching {labels.path} with {scores.path} by {first.how} gives other pairs than by "
        f"{second.how}. Remove the column that does not belong."
    )
