"""The error that Surefoot raises for anything a user can put right."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input or a missing requirement. The message names the cause, and the fix if known."""


def choose(table: Mapping[str, T], name: str, what: str) -> T:
    """Look `name` up in a family's table, or raise an error that lists the choices."""
    if name not in table:
        raise InputError(f"Unknown {what} {name!r}. Choose from: {', '.join(table)}.")
    return table[name]


def require_vision() -> None:
    """Say at once that the extra is missing, rather than fail on some import midway."""
    for module in ("torch", "transformers", "pillow_heif"):
        if find_spec(module) is None:
            raise InputError(
                f"Images need the vision extra, and {module} is missing. "
                'In the Surefoot folder, run: pip install ".[vision]"'
            )
