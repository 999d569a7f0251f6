"""The few-shot protocol's figures against the number of shots."""

import os
from itertools import cycle, groupby, product

import numpy as np
from matplotlib.axes import Axes

from surefoot.benchmark.results import FewShotResult
from surefoot.report import style

TITLES = {
    "accuracy": "Accuracy",
    "ece": "ECE",
    "estimate_error": "Error of the accuracy estimate",
    "seconds": "Seconds on cached features",
}


def few_shot(ax: Axes, result: FewShotResult, field: str = "accuracy") -> Axes:
    """One labelled line for each method. `field` is one of `TITLES`."""
    shots = sorted({cell.shots for cell in result.cells})
    lines = cycle(product(("-", "--", ":"), style.COLOURS))
    markers = cycle(style.MARKERS)
    for method, group in groupby(result.cells, lambda cell: cell.method):
        dashes, colour = next(lines)
        places, values, spreads = np.array(
            [(shots.index(cell.shots), getattr(cell, field), cell.spread) for cell in group]
        ).T
        ax.plot(places, values, dashes, color=colour, marker=next(markers), lw=1.5, label=method)
        if field == "accuracy":
            low, high = values - spreads, np.minimum(values + spreads, 1)
            ax.fill_between(places, low, high, color=colour, alpha=0.08, linewidth=0)
    ax.set_xticks(range(len(shots)), list(map(str, shots)))
    ax.set(xlabel="Examples of each class", title=TITLES[field])
    if field != "accuracy":
        ax.set_ylim(bottom=0)
    if field != "seconds":
        style.percent(ax, "y")
    return ax


def save_few_shot(result: FewShotResult, path: str | os.PathLike[str]) -> None:
    """Write all four figures side by side, as PNG, SVG or PDF."""
    with style.figure(width=10.5, height=7.5) as figure:
        for ax, field in zip(figure.subplots(2, 2).flat, TITLES, strict=True):
            few_shot(ax, result, field)
        figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
        figure.suptitle(
            f"{style.short(result.dataset, 40)}: {result.classes:,} classes, "
            f"{result.test_images:,} test images"
        )
        style.save(figure, path)
