"""The options that split the rows of `estimate` and `evaluate`."""

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.errors import InputError

if TYPE_CHECKING:
    from surefoot.metrics import Slicing


class Period(StrEnum):
    day = "day"
    week = "week"
    month = "month"


ByOption = Annotated[
    str | None,
    typer.Option("--by", metavar="COLUMN", help="Also give each time, site or camera on its own."),
]
EveryOption = Annotated[
    Period | None, typer.Option("--every", help="Group the times in --by; by day unless given.")
]


def slicing(
    by: str | None, every: Period | None, column: Callable[[str], list[str]]
) -> "Slicing | None":
    """The slices that the options ask for. `column` reads a column of the file."""
    from surefoot.metrics import Slicing

    if by is None and every:
        raise InputError("--every needs --by, to name the column of times.")
    return None if by is None else Slicing.of(by, column(by), every.value if every else None)
