"""Lets a notebook show a result as its report."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    """A result that has a report.

    Attributes:
        to_html: Set by the package's root, since reports lie above the results that they show.
    """

    to_html: ClassVar[Callable[[Any], str]]

    def _repr_html_(self) -> str:
        return Displayed.to_html(self)
