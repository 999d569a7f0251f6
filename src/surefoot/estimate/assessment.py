"""Estimates for several sets of scores and their slices, held against a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from surefoot import progress
from surefoot._utils.labels import some
from surefoot._utils.notebook import Displayed
from surefoot.estimate.audit import Audit
from surefoot.estimate.base import Estimator
from surefoot.estimate.confusion import ClassOutlook
from surefoot.estimate.effort import Effort, efforts
from surefoot.estimate.metric import Metric
from surefoot.estimate.outlook import NO_CLASS, Outlook
from surefoot.estimate.result import Estimate
from surefoot.metrics.intervals import Interval
from surefoot.metrics.slices import Slice, Slicing
from surefoot.scores import Scores

LOSSES = ("shift", "collapse")


@dataclass(frozen=True)
class Measured(Interval):
    """A figure of the `rows` whose labels have arrived."""

    rows: int


@dataclass(frozen=True)
class Finding:
    """One set of rows.

    Attributes:
        estimated_accuracy: None for a ranking score that no line has mapped.
        score: The ranking score, or None if the method gives an accuracy.
        estimated_metric: The watched figure; None if these rows cannot show it.
        measured: The same figure where labels have arrived. They never touch the estimate.
        position: A slice's place in time, if the slices are a series.
        groups: The same for each slice of the rows, in the order of time or of their names.
    """

    name: str
    rows: int
    estimated_accuracy: Estimate | None
    score: float | None = None
    estimated_metric: Interval | None = None
    measured: Measured | None = None
    classes: Sequence[ClassOutlook] = ()
    position: int | None = None
    groups: tuple["Finding", ...] = ()

    @property
    def merit(self) -> float:
        """What sets are ranked by. One that cannot show the figure is never the worst."""
        if self.estimated_metric:
            return self.estimated_metric.value
        return np.inf if self.score is None else self.score


@dataclass(frozen=True)
class Rows:
    """A set of scores to assess.

    Attributes:
        arrived: (N,) the true column of each row whose label has arrived, and -1 for the others.
        outlook: An estimate that is made already, as a run's is.
    """

    name: str
    scores: Scores
    slicing: Slicing | None = None
    arrived: np.ndarray | None = None
    outlook: Outlook | None = None


@dataclass(frozen=True)
class AuditUse:
    """The labels that an estimate rests on.

    Attributes:
        passed_over: Rows left without a label, above others that have one.
        uniform: True if the rows came with no weights, and were taken to be a uniform sample.
        without_labels: What the scores alone suggested.
    """

    labels: int
    right: int
    passed_over: int
    uniform: bool
    without_labels: Interval


@dataclass(frozen=True)
class Gate:
    """A least value, which of an estimate's numbers must reach it, and the sets that do not."""

    least: float
    bound: str
    failed: tuple[str, ...]


@dataclass(frozen=True)
class Assessment(Displayed):
    """All that `surefoot estimate` found.

    Attributes:
        findings: One for each file, the best first.
        effort: For an only file, how many rows to check: first for the target that was asked for.
        warnings: What a reader must know before relying on the figures.
        read_as: Which columns were read as what.
        outlook: That of an only file, which plots draw on.
    """

    method: str
    findings: tuple[Finding, ...]
    metric: Metric = field(default_factory=Metric)
    by: str | None = None
    every: str | None = None
    audit: AuditUse | None = None
    threshold: Gate | None = None
    effort: tuple[Effort, ...] = ()
    warnings: tuple[str, ...] = ()
    read_as: tuple[str, ...] = ()
    outlook: Outlook | None = None

    @classmethod
    def of(cls, sets: Sequence[Rows], estimator: Estimator, metric: Metric) -> Self:
        """Assess each set and each of its slices."""
        findings = []
        for one in sets:
            finding, outlook = _whole(one, estimator, metric)
            findings.append(finding)
        slicing, warnings = sets[0].slicing, []
        if not estimator.is_accuracy and estimator.line_ is None:
            warnings.append(
                "This score ranks test sets. It is not an accuracy: --shifted maps it to one."
            )
        elif estimator.is_accuracy and estimator.name != "auto":
            warnings.append(
                f"The interval of {estimator.name} allows for sampling only, not for shift."
            )
        return cls(
            method="run" if all(one.outlook for one in sets) else estimator.name,
            findings=tuple(sorted(findings, key=lambda finding: -finding.merit)),
            metric=metric,
            by=slicing.by if slicing else None,
            every=slicing.every if slicing else None,
            warnings=tuple(warnings),
            outlook=outlook if len(sets) == 1 else None,
        )

    @classmethod
    def of_estimate(cls, accuracy: Estimate, scores: Scores | None = None) -> Self:
        """One estimate, and with the `scores` that it is of, what it implies for them."""
        finding = Finding("", len(scores or ()), accuracy, None, Interval(**accuracy.bounds()))
        if scores is None:
            return cls("auto", (finding,))
        outlook = Outlook.of(scores, accuracy)
        result = cls("auto", (replace(finding, classes=outlook.classes),), outlook=outlook)
        return result.with_effort(scores.confidence, None)

    @property
    def named(self) -> list[tuple[str, Finding]]:
        """Every file, then every slice under the name of its file and its own."""
        files = [(finding.name, finding) for finding in self.findings]
        return files + [(f"{f.name}: {g.name}", g) for f in self.findings for g in f.groups]

    @property
    def worst(self) -> tuple[Finding, Finding | None]:
        """The file with the lowest figure, and the slice of it if that is where the figure lies."""
        pairs = [(file, group) for file in self.findings for group in (None, *file.groups)]
        return min(pairs, key=lambda pair: (pair[1] or pair[0]).merit)

    def audited(self, audit: Audit, answers: np.ndarray, labels: np.ndarray) -> Self:
        """With the one file's figures corrected by an audit.

        Args:
            answers: As `Audit.estimate` takes them.
            labels: The true column of each answered row; negative for one of no class.
        """
        (finding,), before, given = self.findings, self.outlook, ~np.isnan(answers)
        assert before is not None
        use = AuditUse(
            labels=int(given.sum()),
            right=int(np.nansum(answers)),
            passed_over=int((~given).sum()),
            uniform=len(audit.rows) > 1 and not audit.strata.any(),
            without_labels=Interval(**before.accuracy.bounds()),
        )
        rows, labels = audit.rows[: len(answers)][given], np.where(labels < 0, NO_CLASS, labels)
        after = before.audited(rows, labels[given], audit.estimate(answers))
        finding = replace(
            finding,
            estimated_accuracy=after.accuracy,
            estimated_metric=self.metric.estimated(after),
            classes=after.classes,
        )
        return replace(self, findings=(finding,), audit=use, outlook=after)

    def with_effort(self, confidence: np.ndarray, target: float | None) -> Self:
        """With how many rows of an only file to check, in the order of its own `confidence`."""
        return (
            replace(self, effort=efforts(self.outlook, confidence, target))
            if self.outlook
            else self
        )

    def gated(self, least: float, bound: str) -> Self:
        """Held against a least value. `bound` is "value", "low" or "high"."""
        failed = (
            name
            for name, finding in self.named
            if finding.estimated_metric and getattr(finding.estimated_metric, bound) < least
        )
        return replace(self, threshold=Gate(least, bound, tuple(failed)))


def _whole(one: Rows, estimator: Estimator, metric: Metric) -> tuple[Finding, Outlook | None]:
    slices = one.slicing.slices if one.slicing else ()
    with_classes = one.slicing and one.slicing.lists(one.scores.n_classes)

    def find(part: Slice | None) -> tuple[Finding, Outlook | None]:
        name, scores = (part.name, one.scores[part.rows]) if part else (one.name, one.scores)
        score = None if estimator.is_accuracy else estimator.score(scores)
        finding = Finding(name, len(scores), None, score, position=part.position if part else None)
        if score is not None and estimator.line_ is None:
            return finding, None
        if one.outlook is None:
            outlook = estimator.outlook(scores)
        else:
            outlook = one.outlook.of_rows(part.rows) if part else one.outlook
        reference, count = estimator.reference_, scores.n_classes
        usual = reference.shares if reference else np.full(count, 1 / count)
        arrived = one.arrived[part.rows] if part and one.arrived is not None else one.arrived
        return replace(
            finding,
            estimated_accuracy=outlook.accuracy,
            estimated_metric=metric.estimated(outlook, usual * len(scores) if part else None),
            measured=None if arrived is None else _measured(metric, scores, outlook, arrived),
            classes=outlook.classes if with_classes or not part else (),
        ), outlook

    whole, outlook = find(None)
    groups = []
    if slices:
        with progress.task("Estimating groups", len(slices)) as advance:
            for part in slices:
                groups.append(find(part)[0])
                advance(1)
    return _with_groups(whole, groups), outlook


def _measured(
    metric: Metric, scores: Scores, outlook: Outlook, arrived: np.ndarray
) -> Measured | None:
    known, judged = arrived >= 0, outlook.scores
    # The outlook's columns are in the reference's order.
    order = scores.column_order(judged.classes if scores.named else None, judged.n_classes)
    labels = np.asarray(arrived[known]) if order is None else np.argsort(order)[arrived[known]]
    found = metric.measured(judged.classes, judged.predictions[known], labels)
    return Measured(found.value, found.low, found.high, len(labels)) if found else None


def _with_groups(whole: Finding, groups: Sequence[Finding]) -> Finding:
    """A loss in one slice can vanish in the whole, whose evidence must then not deny it."""
    accuracy = whole.estimated_accuracy
    if accuracy and accuracy.evidence and accuracy.evidence.cause in ("none", "class mix"):
        weak = [
            group.name
            for group in sorted(groups, key=lambda group: group.merit)
            if (own := group.estimated_accuracy) and own.evidence and own.evidence.cause in LOSSES
        ]
        if weak:
            reason = f"Accuracy has fallen in part of the rows: {some(weak)}."
            accuracy = replace(
                accuracy, evidence=replace(accuracy.evidence, cause="shift", reason=reason)
            )
    return replace(whole, estimated_accuracy=accuracy, groups=tuple(groups))
