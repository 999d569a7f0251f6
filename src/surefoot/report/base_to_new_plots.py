"""The base-to-new protocol's plots."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from surefoot.benchmark.base_to_new.results import BaseToNewResult, MethodResult, Tuning
from surefoot.benchmark.base_to_new.tables import subject
from surefoot.report import plots, style

CALIBRATORS = {"none": "Plain", "dac": "DAC", "sals": "SaLS"}
BLUE = style.COLOURS[2]


def accuracy(ax: Axes, result: BaseToNewResult) -> Axes:
    """Each method among the base, the new and all classes."""
    sides = ("base", "new", "mixed")
    bars = {side.title(): [getattr(m.accuracy, side) for m in result.methods] for side in sides}
    return _bars(ax, result, bars, "Accuracy")


def new_class_error(ax: Axes, result: BaseToNewResult) -> Axes:
    """Each method's ECE on the new classes, with the calibrators that need no labels."""
    bars = {
        label: [m.ece("new", name) for m in result.methods] for name, label in CALIBRATORS.items()
    }
    return _bars(ax, result, bars, "ECE on new classes")


def embedding_map(ax: Axes, tuning: Tuning) -> Axes:
    """Class names and images on two principal components, with a line for each name's move."""
    base = np.array([point.base for point in tuning.classes])
    before, after = np.array(tuning.before.names), np.array(tuning.after.names)
    ax.plot(*np.stack([before, after]).transpose(2, 0, 1), color=style.FAINT, lw=0.7, zorder=1)

    def dots(points: Any, label: str, **look: Any) -> None:
        x, y = np.transpose(points)
        ax.scatter(x, y, label=label, **look)

    dots(tuning.before.images, "Images", s=5, c=style.MUTED, alpha=0.4)
    if tuning.after.images != tuning.before.images:
        dots(tuning.after.images, "Images, tuned", s=5, c=BLUE, alpha=0.4)
    for side, rows, colour in ("Base", base, style.GREEN), ("New", ~base, style.ORANGE):
        dots(before[rows], f"{side} names", s=24, c="none", edgecolors=colour)
        dots(after[rows], f"{side} names, tuned", s=24, c=colour)
    ax.set(xticks=[], yticks=[], xlabel="First component", ylabel="Second component")
    ax.legend(loc="best", frameon=True)
    return ax


def proximity_gap(ax: Axes, tuning: Tuning) -> Axes:
    """Each predicted class's overconfidence against its name's proximity to the base classes."""
    for label, base, field, colour, marker in (
        ("Base", True, "gap", style.GREEN, "o"),
        ("New", False, "gap", style.ORANGE, "o"),
        ("New, with DAC", False, "dac_gap", BLUE, "x"),
    ):
        shown = [p for p in tuning.classes if p.base == base and p.gap is not None]
        gaps = [getattr(point, field) for point in shown]
        ax.scatter(
            [point.proximity for point in shown], gaps, 24, colour, marker=marker, label=label
        )
    ax.axhline(0, color=style.MUTED, linewidth=1, linestyle="--")
    ax.set(xlabel="Textual proximity to the base classes", ylabel="Confidence less accuracy")
    style.percent(ax, "y")
    ax.legend(loc="best", frameon=True)
    return ax


def sweep(ax: Axes, tuning: Tuning, plain: float) -> Axes:
    """New-class ECE under DAC against K, and the `plain` ECE without it."""
    ax.axhline(plain, color=style.GREEN, linestyle="--", label="Plain")
    ax.plot(
        list(map(str, tuning.sweep)), list(tuning.sweep.values()), "o-", c=style.ORANGE, label="DAC"
    )
    top = 1.15 * max(plain, *tuning.sweep.values()) or 1
    ax.set(xlabel="K, the base classes compared with", ylabel="ECE on new classes", ylim=(0, top))
    style.percent(ax, "y")
    ax.legend(loc="best")
    return ax


def tuner_plots(method: MethodResult) -> dict[str, Callable[[Axes], object]]:
    """A tuner's four plots by title, or none for another method."""
    if (tuning := method.tuning) is None:
        return {}
    levels = {CALIBRATORS[name]: bins for name, bins in method.levels.items()}
    drawn: dict[str, Callable[[Axes], object]] = {
        "before and after tuning": lambda ax: embedding_map(ax, tuning),
        "proximity and overconfidence": lambda ax: proximity_gap(ax, tuning),
        "reliability on new classes": lambda ax: plots.reliability(ax, levels),
        "the choice of K": lambda ax: sweep(ax, tuning, method.ece("new", "none") or 0),
    }
    return {f"{method.method}: {title}": plot for title, plot in drawn.items()}


def save_base_to_new(result: BaseToNewResult, path: str | os.PathLike[str]) -> None:
    """Write the comparison, with a row of plots for each tuner, as PNG, SVG or PDF."""
    rows = [drawn for drawn in map(tuner_plots, result.methods) if drawn]
    with style.figure(width=16 if rows else 10, height=3.7 * (1 + len(rows))) as figure:
        grid = figure.add_gridspec(1 + len(rows), 4)
        accuracy(figure.add_subplot(grid[0, :2]), result)
        new_class_error(figure.add_subplot(grid[0, 2:]), result)
        for row, drawn in enumerate(rows, start=1):
            for column, (title, plot) in enumerate(drawn.items()):
                plot(figure.add_subplot(grid[row, column], title=title))
        figure.suptitle(style.short(subject(result), 120))
        style.save(figure, path)


def _bars(
    ax: Axes, result: BaseToNewResult, bars: Mapping[str, Sequence[float | None]], measure: str
) -> Axes:
    shown = {label: values for label, values in bars.items() if set(values) != {None}}
    places, width = np.arange(len(result.methods)), 0.8 / len(shown)
    for index, (label, values) in enumerate(shown.items()):
        ax.bar(places - 0.4 + (index + 0.5) * width, np.array(values, float), width, label=label)
    ax.set_xticks(places, [m.method for m in result.methods], rotation=40 * (len(places) > 5))
    ax.set(ylabel=measure)
    ax.grid(visible=False, axis="x")
    style.percent(ax, "y")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    return ax
