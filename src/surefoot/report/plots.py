"""Each plot draws on the Matplotlib axis that it is given, and returns that axis."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.ticker import MaxNLocator

from surefoot.estimate import ClassOutlook, Estimate
from surefoot.estimate.chances import chances_at
from surefoot.metrics import Interval, ReliabilityBin, RiskCoverage
from surefoot.report import style
from surefoot.report.words import goal

Bins = Sequence[ReliabilityBin]

CURVE_POINTS = 400
MAX_BARS = 60
MAX_LABELLED_CELLS = 12  # classes a side, for which each cell has room for its count
MIN_JOINED = 10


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
    low, middle, high = (chances_at(sure, value) for value in _bounds(accuracy))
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
    worst, risk, best = (np.cumsum(1 - chances_at(sure, v)) / kept for v in _bounds(accuracy))
    coverage = kept / CURVE_POINTS
    ax.fill_between(coverage, best, worst, color=style.GREEN, alpha=0.15, linewidth=0)
    return risk_coverage(ax, RiskCoverage(sure, coverage, risk, risk.mean()), target_accuracy)


def class_counts(ax: Axes, classes: Sequence[ClassOutlook]) -> Axes:
    """How often each of the largest classes is predicted, and how many it is estimated to have."""
    shown = sorted(classes, key=lambda c: -max(c.predicted, c.estimated_count))[:MAX_BARS]
    places = range(len(shown))
    ax.barh(places, [c.predicted for c in shown], 0.62, color=style.PALE, label="Predicted")
    low, counts, high = np.array([_bounds(c.count_interval) for c in shown]).T
    ax.hlines(places, low, high, color=style.GREEN, linewidth=1.2)
    ax.plot(counts, places, "o", color=style.GREEN, clip_on=False, label="Est. count")
    _name_rows(ax, [c.name for c in shown])
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return _legend_above(ax)


def confidence_histogram(ax: Axes, confidences: Mapping[str, np.ndarray]) -> Axes:
    """How the confidence is spread, for each named set of rows."""
    for colour, (name, values) in zip(cycle(style.COLOURS), confidences.items()):
        counts, edges = np.histogram(values, 20, (0, 1))
        ax.stairs(counts / len(values), edges, color=colour, linewidth=2, label=name)
    ax.set(xlim=(0, 1), xlabel="Confidence", ylabel="Share of the answers")
    style.percent(ax)
    ax.legend(loc="best")
    return ax


def estimates(
    ax: Axes,
    named: Mapping[str, Estimate | Interval],
    least: float | None = None,
    *,
    measured: Mapping[str, Interval] | None = None,
    label: str = "Estimated accuracy",
) -> Axes:
    """A row for each figure and its interval, with any `measured` and the `least` that would do."""
    low, value, high = np.array([_bounds(estimate) for estimate in named.values()]).T
    places = {name: place for place, name in enumerate(named)}
    ax.hlines(range(len(named)), low, high, color=style.PALE, linewidth=7)
    ax.plot(value, range(len(named)), "o", color=style.GREEN, clip_on=False)
    if measured:
        values, rows = [one.value for one in measured.values()], [places[name] for name in measured]
        ax.plot(values, rows, "D", color=style.ORANGE, ms=4, clip_on=False, label="Measured")
    if least is not None:
        ax.axvline(least, color=style.INK, linewidth=1, linestyle="--", label="Least accepted")
    _name_rows(ax, list(named))
    ax.set(xlabel=style.short(label, 40), xlim=(0, 1))
    style.percent(ax, "x")
    return _legend_above(ax)


def over_time(
    ax: Axes,
    names: Mapping[int, str],
    estimated: Mapping[int, Estimate | Interval],
    measured: Mapping[int, Interval],
    least: float | None = None,
    label: str = "Accuracy",
) -> Axes:
    """A series of estimates with their band, and measured values over it. Keys are times."""
    if estimated:
        low, value, high = np.array([_bounds(one) for one in estimated.values()]).T
        ax.fill_between(list(estimated), low, high, color=style.PALE, alpha=0.6, linewidth=0)
        marker = "o" if len(estimated) <= MAX_BARS else ""
        ax.plot(
            list(estimated),
            value,
            color=style.GREEN,
            lw=1.5,
            marker=marker,
            ms=3,
            label="Estimated",
        )
    if measured:
        low, value, high = np.array([_bounds(one) for one in measured.values()]).T
        ax.vlines(list(measured), low, high, color=style.ORANGE, linewidth=1, alpha=0.6)
        ax.plot(
            list(measured), value, "D", color=style.ORANGE, ms=3.5, clip_on=False, label="Measured"
        )
    if least is not None:
        ax.axhline(least, color=style.INK, linewidth=1, linestyle="--", label="Least accepted")
    times = np.array(list(names))
    wanted = np.linspace(times[0], times[-1], 4)
    ticks = times[abs(times - wanted[:, None]).argmin(axis=1)]
    ticks = ticks[
        np.append(True, np.diff(ticks) > np.ptp(times) / 4.5)
    ]  # or their names would touch
    ax.set_xticks(ticks, [names[tick] for tick in ticks], fontsize=8.5)
    ax.set(ylabel=style.short(label, 30), ylim=(max(min(ax.get_ylim()[0], 0.8) - 0.02, 0), 1))
    style.percent(ax, "y")
    return _legend_above(ax)


def confusion_matrix(ax: Axes, names: Sequence[str], matrix: np.ndarray) -> Axes:
    """Rows by true class and predicted class, shaded by their share of the true class."""
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    shades = LinearSegmentedColormap.from_list("", ["white", style.GREEN])
    ax.pcolormesh(*[np.arange(len(names))] * 2, shares, cmap=shades, norm=PowerNorm(0.6, 0, 1))
    size = min(9, 170 / len(names))
    ax.set_xticks(range(len(names)), style.distinct(names, 16), rotation=90, fontsize=size)
    ax.set_yticks(range(len(names)), style.distinct(names, 16), fontsize=size)
    if len(names) <= MAX_LABELLED_CELLS:
        for true, given in np.argwhere(matrix).tolist():
            ink = "white" if shares[true, given] > 0.5 else style.INK
            ax.text(given, true, matrix[true, given], color=ink, size=7, ha="center", va="center")
    ax.set(xlabel="Predicted as", ylabel="True class", ylim=(len(names) - 0.5, -0.5))
    ax.grid(False)
    return ax


def activity(ax: Axes, hours: Mapping[str, np.ndarray]) -> Axes:
    """For each species a row of dots, whose areas show its (24,) detections by hour of the day."""
    counts = np.array(list(hours.values()))
    rows, columns = np.nonzero(counts)
    areas = 110 * counts[rows, columns] / counts.max(axis=1)[rows]
    ax.scatter(columns + 0.5, rows, areas, color=style.GREEN, alpha=0.75, linewidth=0)
    _name_rows(ax, list(hours))
    ax.set(xlim=(0, 24), xticks=range(0, 25, 6), xlabel="Hour of the day, by the camera’s clock")
    return ax


def _legend_above(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, columnspacing=1
        )
    return ax


def _bounds(accuracy: Estimate | Interval) -> tuple[float, float, float]:
    return accuracy.low, accuracy.value, accuracy.high


def _points(ax: Axes, bins: Bins, colour: str, **line: Any) -> None:
    sure, right, rows = np.array([(b.confidence, b.accuracy, b.rows) for b in bins]).T
    solid = rows >= min(MIN_JOINED, np.median(rows))  # a line through the others is all noise
    ax.plot(sure[solid], right[solid], color=colour, lw=1.5, marker="o", markersize=3, **line)
    ax.scatter(sure, right, 10 + 220 * rows / rows.sum(), color=colour, clip_on=False, zorder=3)


def _reliability_frame(ax: Axes) -> Axes:
    ax.plot([0, 1], [0, 1], color=style.MUTED, linewidth=1, linestyle="--", label="Ideal")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Share that is right")
    style.percent(ax)
    ax.legend(loc="best")
    return ax


def _name_rows(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), style.distinct(names, 20))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", labelcolor=style.INK)
    ax.grid(False, axis="y")
