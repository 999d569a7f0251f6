"""Every metric at once, with intervals, from a few passes over the scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from surefoot._utils.notebook import Displayed
from surefoot.metrics import binned
from surefoot.metrics.bins import Binning, Totals, bin_index
from surefoot.metrics.by_class import (
    ClassMetrics,
    Mistake,
    class_metrics,
    commonest_mistakes,
    confusion_matrix,
)
from surefoot.metrics.intervals import Interval, around, check_fraction, proportion
from surefoot.metrics.neighbours import piece
from surefoot.metrics.outcomes import Outcomes, checked_labels, outcomes
from surefoot.metrics.proper import log_losses, squared_errors
from surefoot.metrics.selective import (
    USUAL_TARGET,
    RiskCoverage,
    Threshold,
    risk_coverage,
    threshold_for_accuracy,
)
from surefoot.metrics.slices import Slice, Slicing
from surefoot.metrics.smooth import smooth_ece
from surefoot.scores import Scores

GROUPS = 500  # enough to fix an interval's width to 3%
RESAMPLES = 1000
CURVE_POINTS = 100
TITLES = {
    "accuracy": "Accuracy",
    "mean_confidence": "Mean confidence",
    "signed_gap": "Confidence less accuracy",
    "ece": "ECE",
    "ece_if_calibrated": "ECE by chance, if calibrated",
    "equal_mass_ece": "Equal-mass ECE",
    "debiased_ece": "Debiased ECE",
    "smooth_ece": "Smooth ECE",
    "classwise_ece": "Class-wise ECE",
    "piece": "PIECE",
    "mce": "MCE",
    "weighted_mce": "Weighted MCE",
    "nll": "NLL",
    "brier": "Brier score",
    "aurc": "AURC",
}


@dataclass(frozen=True)
class Group:
    """One slice of the rows. `position` places it in time, if the slices are a series."""

    name: str
    rows: int
    accuracy: float
    accuracy_interval: Interval
    mean_confidence: float
    ece: float
    by_class: tuple[ClassMetrics, ...]
    position: int | None


@dataclass(frozen=True)
class Evaluation(Displayed):
    """The metrics of the same names, as fractions. A top-1 log has no `nll` or `brier`.

    Attributes:
        rows: Those that have a label, of `total_rows`.
        intervals: By metric name, at `level`: Wilson's for accuracy, otherwise bootstrapped.
        threshold: Given a target accuracy, the confidence that meets it.
        usual_threshold: The same for `USUAL_TARGET`.
        confusion_matrix: (C, C) rows by true class and then predicted class, up to 1,000 classes.
        mistakes: Its largest cells off the diagonal.
        groups: The slices of the column `by`, whose times were grouped by the period `every`.
        read_as: Which columns of a file were read as what.
    """

    rows: int
    classes: tuple[str, ...] | None
    bins: int
    level: float
    accuracy: float
    mean_confidence: float
    signed_gap: float
    ece: float
    ece_if_calibrated: float
    equal_mass_ece: float
    debiased_ece: float
    smooth_ece: float
    classwise_ece: float | None
    piece: float | None
    mce: float
    weighted_mce: float
    nll: float | None
    brier: float | None
    aurc: float
    intervals: dict[str, Interval]
    threshold: Threshold | None
    reliability: tuple[binned.ReliabilityBin, ...]
    risk_coverage: RiskCoverage
    usual_threshold: Threshold
    total_rows: int
    by_class: tuple[ClassMetrics, ...] = ()
    confusion_matrix: np.ndarray | None = field(default=None, compare=False)
    mistakes: tuple[Mistake, ...] = ()
    by: str | None = None
    every: str | None = None
    groups: tuple[Group, ...] = ()
    read_as: tuple[str, ...] = ()

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header, and a row of text for each metric."""
        rows = []
        for name, title in TITLES.items():
            if (value := getattr(self, name)) is not None:
                span = self.intervals.get(name)
                bounds = f"{span.low:.4f} to {span.high:.4f}" if span else ""
                rows.append([title, f"{value:.4f}", bounds])
        return ["Metric", "Value", f"{self.level:.0%} interval"], rows


def evaluate(
    scores: Scores | Outcomes,
    labels: Any = None,
    *,
    bins: int = 15,
    level: float = 0.9,
    target_accuracy: float | None = None,
    proximity: Any = None,
    slicing: Slicing | None = None,
) -> Evaluation:
    """Measure labelled scores or a top-1 log. With each row's `proximity`, PIECE too."""
    check_fraction(level, "level")
    labels = None if isinstance(scores, Outcomes) else checked_labels(scores, labels)
    seen = scores if isinstance(scores, Outcomes) else outcomes(scores, labels)
    resampler = _Resampler(seen, bins, level)
    intervals = {
        "accuracy": _accuracy(seen, level),
        "signed_gap": resampler.mean(seen.confidence - seen.correct),
        **resampler.binned(
            "width",
            ece=binned.ece_of,
            debiased_ece=binned.debiased_ece_of,
            mce=binned.mce_of,
            weighted_mce=binned.weighted_mce_of,
        ),
        **resampler.binned("mass", equal_mass_ece=binned.ece_of),
    }
    values: dict[str, Any] = dict.fromkeys(("classes", "classwise_ece", "nll", "brier"))
    if isinstance(scores, Scores):
        intervals["nll"] = resampler.mean(log_losses(scores, labels))
        intervals["brier"] = resampler.mean(squared_errors(scores, labels))
        values["classwise_ece"] = binned.classwise_ece(scores, labels, bins)
        pairs = np.stack([scores.predictions, labels], axis=1)
        seen = replace(seen, classes=scores.classes, pairs=pairs)
    if seen.classes and seen.pairs is not None:
        values["classes"] = seen.classes
        values["by_class"] = _by_class(seen, level)
        values["confusion_matrix"] = confusion_matrix(len(seen.classes), *seen.pairs.T)
        values["mistakes"] = commonest_mistakes(seen.classes, *seen.pairs.T)
    if slicing:
        values.update(
            by=slicing.by, every=slicing.every, groups=_groups(seen, slicing, bins, level)
        )
    values.update({name: interval.value for name, interval in intervals.items()})
    curve = risk_coverage(seen)
    return Evaluation(
        rows=len(seen),
        total_rows=len(seen),
        usual_threshold=threshold_for_accuracy(seen, None, USUAL_TARGET),
        bins=bins,
        level=level,
        mean_confidence=float(seen.confidence.mean()),
        ece_if_calibrated=binned.ece_if_calibrated(seen, bins),
        smooth_ece=smooth_ece(seen),
        piece=None if proximity is None else piece(seen, proximity=proximity),
        aurc=curve.aurc,
        intervals=intervals,
        threshold=(
            None if target_accuracy is None else threshold_for_accuracy(seen, None, target_accuracy)
        ),
        reliability=binned.reliability(seen, None, bins),
        risk_coverage=curve.thinned(CURVE_POINTS),
        **values,
    )


def _accuracy(seen: Outcomes, level: float) -> Interval:
    return cast(Interval, proportion(np.count_nonzero(seen.correct), len(seen), level))


def _by_class(seen: Outcomes, level: float) -> tuple[ClassMetrics, ...]:
    if seen.classes is None or seen.pairs is None:
        return ()
    return class_metrics(seen.classes, seen.pairs[:, 0], seen.pairs[:, 1], level)


def _groups(seen: Outcomes, slicing: Slicing, bins: int, level: float) -> tuple[Group, ...]:
    def group(part: Slice) -> Group:
        own = seen[part.rows]
        return Group(
            name=part.name,
            rows=len(own),
            accuracy=float(own.correct.mean()),
            accuracy_interval=_accuracy(own, level),
            mean_confidence=float(own.confidence.mean()),
            ece=binned.ece(own, None, bins),
            by_class=_by_class(own, level) if slicing.lists(len(own.classes or ())) else (),
            position=part.position,
        )

    return tuple(map(group, slicing.slices))


class _Resampler:
    """A bootstrap whose cost does not grow with the rows.

    Rows are dealt at random into groups, and the groups' totals are resampled. Independent rows
    make independent groups, so the spread is that of resampling rows.
    """

    def __init__(self, seen: Outcomes, bins: int, level: float) -> None:
        self._seen, self._bins, self._level = seen, bins, level
        random = np.random.default_rng(0)
        self._groups = min(GROUPS, len(seen))
        self._group = random.permutation(len(seen)) % self._groups
        even = np.full(self._groups, 1 / self._groups)
        draws = random.multinomial(self._groups, even, RESAMPLES)
        self._weights = np.vstack([np.ones(self._groups), draws])  # row 0 is the sample itself

    def mean(self, terms: np.ndarray) -> Interval:
        totals = self._weights @ np.bincount(self._group, terms)
        return self._interval(totals / (self._weights @ np.bincount(self._group)))

    def binned(
        self, binning: Binning, **metrics: Callable[[Totals], np.ndarray]
    ) -> dict[str, Interval]:
        index = bin_index(self._seen.confidence, self._bins, binning) + self._group * self._bins
        grouped = Totals.of(self._seen, index, (self._groups, self._bins))
        drawn = Totals(*(self._weights @ total for total in grouped))
        return {name: self._interval(metric(drawn)) for name, metric in metrics.items()}

    def _interval(self, values: np.ndarray) -> Interval:
        return around(values[0], values[1:], self._level)
