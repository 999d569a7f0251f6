"""Each plot draws on the Matplotlib axis that it is given, and returns that axis."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from surefoot.estimate import Estimate
from surefoot.estimate.outlook import ClassOutlook, chances_right
from surefoot.metrics import ReliabilityBin, RiskCoverage
from surefoot.report import style
from surefoot.report.words import goal

Bins = Sequence[ReliabilityBin]

CURVE_POINTS = 400
MAX_BARS = 15
FEWEST_JOINED = 10


def reliability(ax: Axes, bins: Bins | Mapping[str, Bins]) -> Axes:
    """How often answers are right against how sure they are, for one or several named tables.

    A point's area shows its share of the rows.
    """
    tables = bins if isinstance(bins, Mapping) else {"Measured": bins}
    for colour, (name, table) in zip(cycle(style.COLOURS), tables.items()):
        _points(ax, table, colour, label=name)
    return _reliability_frame(ax)


def expected_reliability(
    ax: Axes, confidence: np.ndarray, accuracy: Estimate, measured: Bins = ()
) -> Axes:
    """The reliability diagram that an accuracy estimate implies, with any that was `measured`."""
    sure = np.quantile(confidence, np.linspace(0, 1, CURVE_POINTS))
    low, middle, high = (chances_right(sure, value) for value in _bounds(accuracy))
    ax.fill_between(sure, low, high, color=style.GREEN, alpha=0.15, linewidth=0)
    ax.plot(sure, middle, color=style.GREEN, label="Estimated")
    if measured:
        _points(ax, measured, style.ORANGE, label="Your examples, held out", linestyle="")
    return _reliability_frame(ax)


def risk_coverage(ax: Axes, curve: RiskCoverage, target_accuracy: float | None = None) -> Axes:
    """The error rate among the surest answers, against how many of them are kept."""
    marker = "o" if len(curve.risk) < 10 else ""  # tied confidences can leave a single point
    ax.plot(curve.coverage, curve.risk, color=style.GREEN, marker=marker, clip_on=False)
    if target_accuracy is not None:
        label = f"{goal(target_accuracy)} right"
        ax.axhline(1 - target_accuracy, color=style.ORANGE, linewidth=1, ls="--", label=label)
        ax.legend(loc="upper left")
    ax.set(xlim=(0, 1), xlabel="Share kept, surest first", ylabel="Share of those that is wrong")
    ax.set_ylim(0, max(ax.get_ylim()[1], 0.01))
    style.percent(ax)
    return ax


def expected_risk_coverage(
    ax: Axes, confidence: np.ndarray, accuracy: Estimate, target_accuracy: float | None = None
) -> Axes:
    """The risk-coverage curve that an accuracy estimate implies, with its interval."""
    sure = np.quantile(confidence, np.linspace(1, 0, CURVE_POINTS))
    kept = np.arange(1, CURVE_POINTS + 1)
    worst, risk, best = (np.cumsum(1 - chances_right(sure, v)) / kept for v in _bounds(accuracy))
    coverage = kept / CURVE_POINTS
    ax.fill_between(coverage, best, worst, color=style.GREEN, alpha=0.15, linewidth=0)
    return risk_coverage(ax, RiskCoverage(sure, coverage, risk, risk.mean()), target_accuracy)


def class_counts(ax: Axes, classes: Sequence[ClassOutlook]) -> Axes:
    """How often each of the largest classes is predicted, and how many it is estimated to have."""
    shown = sorted(classes, key=lambda c: -c.predicted)[:MAX_BARS]
    places = range(len(shown))
    ax.barh(places, [c.predicted for c in shown], 0.62, color=style.PALE, label="Labelled as this")
    counts = [c.estimated_count for c in shown]
    ax.plot(counts, places, "o", color=style.GREEN, clip_on=False, label="Likely true number")
    _name_rows(ax, [c.name for c in shown])
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    return ax


def confidence_histogram(ax: Axes, confidences: Mapping[str, np.ndarray]) -> Axes:
    """How the confidence is spread, for each named set of rows."""
    for colour, (name, values) in zip(cycle(style.COLOURS), confidences.items()):
        counts, edges = np.histogram(values, 20, (0, 1))
        ax.stairs(counts / len(values), edges, color=colour, linewidth=2, label=name)
    ax.set(xlim=(0, 1), xlabel="Confidence", ylabel="Share of the answers")
    style.percent(ax)
    ax.legend(loc="best")
    return ax


def estimates(ax: Axes, named: Mapping[str, Estimate], least: float | None = None) -> Axes:
    """Accuracies with their intervals, in the given order, and the `least` that would do."""
    low, value, high = np.array([_bounds(estimate) for estimate in named.values()]).T
    places = np.arange(len(named))
    if len(named) <= MAX_BARS:
        ax.hlines(places, low, high, color=style.PALE, linewidth=7)
        ax.plot(value, places, "o", color=style.GREEN, clip_on=False)
        _name_rows(ax, list(named))
        along = "x"
    else:  # too many to name each, and most likely a series of days
        ax.fill_between(places, low, high, color=style.PALE, alpha=0.6, linewidth=0)
        ax.plot(places, value, color=style.GREEN, linewidth=1.5)
        ticks, names = np.linspace(0, len(named) - 1, 4).round().astype(int), list(named)
        ax.set_xticks(ticks, [style.short(names[tick], 12) for tick in ticks])
        along = "y"
    if least is not None:
        mark = ax.axvline if along == "x" else ax.axhline
        mark(least, color=style.ORANGE, linewidth=1, linestyle="--", label="Least accepted")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    ax.set(**{f"{along}label": "Estimated accuracy", f"{along}lim": (0, 1)})
    style.percent(ax, along)
    return ax


def _bounds(accuracy: Estimate) -> tuple[float, float, float]:
    return accuracy.low, accuracy.value, accuracy.high


def _points(ax: Axes, bins: Bins, colour: str, **line: Any) -> None:
    sure, right, rows = np.array([(b.confidence, b.accuracy, b.rows) for b in bins]).T
    solid = rows >= min(FEWEST_JOINED, np.median(rows))  # a line through the others is all noise
    ax.plot(sure[solid], right[solid], color=colour, lw=1.5, marker="o", markersize=3, **line)
    ax.scatter(sure, right, 10 + 220 * rows / rows.sum(), color=colour, clip_on=False, zorder=3)


def _reliability_frame(ax: Axes) -> Axes:
    ax.plot([0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle="--", label="Ideal")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Share that is right")
    style.percent(ax)
    ax.legend(loc="best")
    return ax


def _name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), [style.short(name, 20) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", labelcolor=style.INK)
    ax.grid(False, axis="y")
