"""Rows split by the values of a column: cameras, sites, or days, weeks and months."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

import numpy as np

from surefoot.errors import InputError

MAX_SLICES = 5000  # ten years by day, and a bit
MAX_CLASS_ROWS = 20_000
PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
COUNTERS = ("hour", "day", "week", "month", "year")  # whole numbers under these names are a series
NO_VALUE = ("", "NaT")
UNIX_TIME = re.compile(r"(\d{10})(\d{3}){0,3}(\.\d*)?")  # from seconds to nanoseconds
YEAR_FIRST = re.compile(r"^(\d{4})[/:](\d\d)[/:]")


@dataclass(frozen=True, eq=False)
class Slice:
    """The rows that share a value. `position` places it in time, if the slices are a series."""

    name: str
    rows: np.ndarray
    position: int | None = None


@dataclass(frozen=True)
class Slicing:
    """A column's slices, in the order of time or else of their names.

    Attributes:
        every: The period by which times were grouped, if they were.
    """

    by: str
    every: str | None
    slices: tuple[Slice, ...]

    @classmethod
    def of(cls, by: str, values: Sequence[str], every: str | None = None) -> Self:
        """Slice by `values`, the text of the column `by`. Times go by day unless `every` says."""
        if every not in (None, *PERIODS):
            raise InputError(f"Unknown period {every!r}. Choose from: {', '.join(PERIODS)}.")
        distinct = [value for value in dict.fromkeys(values) if value.strip() not in NO_VALUE]
        if every is None and distinct and re.match(r"\d{4}[-/:]\d\d[-/:]\d\d", distinct[0]):
            every = "day" if all(map(_day, distinct)) else None
        positions: dict[str, int] = {}
        if every:
            days = {value: _day(value) or _refuse(by, value) for value in distinct}
            starts = {day: _start(day, every) for day in set(days.values())}
            names = {day: start.strftime(PERIODS[every]) for day, start in starts.items()}
            name_of = {value: names[day] for value, day in days.items()}
            positions = {names[day]: start.toordinal() for day, start in starts.items()}
        else:
            name_of = dict(zip(distinct, distinct, strict=True))
            if by.lower() in COUNTERS and all(map(str.isdecimal, distinct)):
                positions = {value: int(value) for value in distinct}
        ordered = sorted(
            set(name_of.values()), key=lambda n: (len(n) if n.isdecimal() else np.inf, n)
        )
        if len(ordered) > MAX_SLICES:
            raise InputError(
                f"There are {len(ordered):,} groups, and the limit is {MAX_SLICES:,}. "
                "Group by a coarser column, or by a longer period with --every."
            )
        number = {name: index for index, name in enumerate(ordered)}
        number_of = {value: number[name] for value, name in name_of.items()}
        numbers = np.fromiter(
            (number_of.get(v, len(ordered)) for v in values), np.int16, len(values)
        )
        rows = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])
        named = zip([*ordered, ""], rows, strict=False)  # rows with no value come last, if any
        return cls(by, every, tuple(Slice(name, at, positions.get(name)) for name, at in named))

    def lists(self, classes: int) -> bool:
        """Whether there is room for each slice to list this many classes."""
        return len(self.slices) * classes <= MAX_CLASS_ROWS


def _day(text: str) -> date | None:
    """The date as it is written, whatever the time zone; in UTC for a Unix time."""
    if unix := UNIX_TIME.fullmatch(text := text.strip()):
        return datetime.fromtimestamp(int(unix[1]), UTC).date()
    try:
        return datetime.fromisoformat(YEAR_FIRST.sub(r"\1-\2-", text)).date()
    except ValueError:
        return None


def _start(day: date, every: str) -> date:
    if every == "month":
        return day.replace(day=1)
    return day - timedelta(day.weekday()) if every == "week" else day


def _refuse(by: str, value: str) -> date:
    raise InputError(
        f"--every needs times, and {by!r} holds {value!r}. Write the year first, as in "
        "2025-01-31 or 2025-01-31 23:59:00, or give Unix times."
    )
