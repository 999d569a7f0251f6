"""The error that Surefoot raises for anything a user can put right."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input or a missing requirement. The message names the cause, and the fix if known."""


def choose(table: Mapping[str, T], name: str, what: str) -> T:
    """Look `name` up in a family's table, or raise an error that lists the choices."""
    if name not in table:
        raise InputError(f"Unknown {what} {name!r}. Choose from: {', '.join(table)}.")
    return table[name]
