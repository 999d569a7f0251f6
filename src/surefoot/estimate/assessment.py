"""Estimates for several sets of scores and their slices, held against a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from surefoot import progress
from surefoot._utils.notebook import Displayed
from surefoot.errors import InputError
from surefoot.estimate.audit import Audit
from surefoot.estimate.base import Estimator
from surefoot.estimate.result import Estimate
from surefoot.scores import Scores

MAX_GROUPS = 5000  # ten years by day, and a bit


@dataclass(frozen=True)
class Finding:
    """One set of rows.

    Attributes:
        estimated_accuracy: None for a ranking score that no line has mapped.
        score: The ranking score, or None if the method gives an accuracy.
        groups: The same for each slice of the rows, in the order of their names.
    """

    name: str
    rows: int
    estimated_accuracy: Estimate | None
    score: float | None = None
    groups: tuple["Finding", ...] = ()

    @classmethod
    def of(
        cls, name: str, scores: Scores, estimator: Estimator, by: Sequence[str] | None = None
    ) -> Self:
        """Judge `scores`, and each slice of them if `by` names the slice of each row."""
        slices = {} if by is None else _slices(by)
        if estimator.is_accuracy:
            whole = cls(name, len(scores), estimator.estimate(scores))
        else:
            score = estimator.score(scores)
            line = estimator.line_
            mapped = line.estimate(estimator.as_fraction(score)) if line else None
            whole = cls(name, len(scores), mapped, score)
        if not slices:
            return whole
        groups = []
        with progress.task("Estimating groups", len(slices)) as advance:
            for group, rows in slices.items():
                groups.append(cls.of(group, scores[rows], estimator))
                advance(1)
        return replace(whole, groups=tuple(groups))

    @property
    def merit(self) -> float:
        """What sets are ranked by."""
        return self.estimated_accuracy.value if self.estimated_accuracy else self.score or 0.0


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
    without_labels: Estimate


@dataclass(frozen=True)
class Gate:
    """A least accuracy, which of an estimate's numbers must reach it, and the sets that do not."""

    least: float
    bound: str
    failed: tuple[str, ...]

    @classmethod
    def check(cls, least: float, bound: str, findings: Sequence[Finding]) -> Self:
        named = [(finding.name, finding) for finding in findings]
        named += [(f"{f.name}: {group.name}", group) for f in findings for group in f.groups]
        failed = (name for name, f in named if getattr(f.estimated_accuracy, bound) < least)
        return cls(least, bound, tuple(failed))


@dataclass(frozen=True)
class Assessment(Displayed):
    """All that `surefoot estimate` found. `findings` has one for each file, the best first."""

    method: str
    findings: tuple[Finding, ...]
    by: str | None = None
    audit: AuditUse | None = None
    threshold: Gate | None = None

    def audited(self, audit: Audit, answers: np.ndarray) -> Self:
        """With the one finding's estimate replaced by that of `audit.estimate(answers)`."""
        (finding,) = self.findings
        passed = int(np.isnan(answers).sum())
        use = AuditUse(
            labels=len(answers) - passed,
            right=int(np.nansum(answers)),
            passed_over=passed,
            uniform=len(audit.rows) > 1 and not audit.strata.any(),
            without_labels=cast(Estimate, finding.estimated_accuracy),
        )
        finding = replace(finding, estimated_accuracy=audit.estimate(answers))
        return replace(self, findings=(finding,), audit=use)


def _slices(by: Sequence[str]) -> dict[str, np.ndarray]:
    names = list(dict.fromkeys(by))
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"There are {len(names):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Group by a coarser column, such as a day in place of a time."
        )
    names.sort(key=lambda name: (len(name) if name.isdecimal() else np.inf, name))
    number = {name: index for index, name in enumerate(names)}
    groups = np.fromiter(map(number.__getitem__, by), np.int16, len(by))
    rows = np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])
    return dict(zip(names, rows, strict=True))
