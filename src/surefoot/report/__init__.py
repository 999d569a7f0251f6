"""Plots and HTML reports."""

from importlib import import_module
from typing import TYPE_CHECKING

from surefoot.errors import InputError

if TYPE_CHECKING:
    from surefoot.report.parts import Page

# The module of `pages` for each kind of result. By name, as some need the vision extra.
PAGES = {
    "Predictions": "predictions",
    "Evaluation": "evaluation",
    "Calibrator": "calibration",
    "Estimate": "estimate",
    "Assessment": "estimate",
    "FewShotResult": "few_shot",
    "BaseToNewResult": "base_to_new",
}


def page(result: object, **details: object) -> "Page":
    """The report of a result, to `save` or to show in a notebook.

    `details` are the further arguments of the `page` function for its kind, in `report.pages`.
    """
    for kind in type(result).__mro__:
        if kind.__name__ in PAGES:
            return import_module(f"{__name__}.pages.{PAGES[kind.__name__]}").page(result, **details)
    raise InputError(f"There is no report for {type(result).__name__}, only: {', '.join(PAGES)}.")
