"""What the terminal and the page both say of a result."""

from collections.abc import Sequence

from surefoot.estimate import Estimate
from surefoot.estimate.assessment import Assessment, AuditUse
from surefoot.estimate.effort import Effort
from surefoot.metrics import Evaluation, Threshold
from surefoot.report.words import count, goal, share, span

BOUNDS = {"value": "estimated", "low": "low end of the", "high": "high end of the"}
MAX_NAMED = 5


def unchecked(accuracy: Estimate | None) -> list[str]:
    """That nothing checks the estimate, if so. It comes before everything else."""
    return (
        [accuracy.evidence.reason] if accuracy and accuracy.evidence and accuracy.unchecked else []
    )


def reason(accuracy: Estimate | None) -> list[str]:
    """What the estimate rests on, unless `unchecked` has said so."""
    return (
        [accuracy.evidence.reason]
        if accuracy and accuracy.evidence and not accuracy.unchecked
        else []
    )


def evidence(result: Assessment) -> list[str]:
    """What the worst file's estimate rests on. Good news is left out beside a failed gate."""
    accuracy, failed = (
        result.worst[0].estimated_accuracy,
        result.threshold and result.threshold.failed,
    )
    if result.audit:
        return _audit(result.audit)
    if failed and accuracy and accuracy.evidence and accuracy.evidence.cause == "none":
        return []
    return reason(accuracy)


def advice(result: Assessment, noun: str) -> list[str]:
    """How many rows of an only file to check, and which, unless one class is being watched."""
    if not result.effort or result.metric.of:
        return []
    effort = result.effort[0]
    which = f" In your file, their top probability is below {effort.threshold}."
    return [to_check(effort, noun) + ("" if effort.threshold is None else which)]


def verdict(result: Assessment) -> list[str]:
    """Whether the gate passed, and if not for which sets, the worst first."""
    if (gate := result.threshold) is None:
        return []
    figure = f"the {BOUNDS[gate.bound]} {result.metric.title}"
    if not gate.failed:
        return [f"Passed: {figure} reaches {goal(gate.least)}."]
    merits = {name: finding.merit for name, finding in result.named}
    only = f"{result.findings[0].name}: " if len(result.findings) == 1 else ""
    failed = listed([n.removeprefix(only) for n in sorted(gate.failed, key=merits.__getitem__)])
    return [f"Failed: {figure} is below {goal(gate.least)} for {failed}."]


def place(result: Assessment) -> str:
    """Where the lowest figure lies, such as "camera north" or "day 2025-01-31 in log.csv"."""
    file, group = result.worst
    if group is None:
        return file.name
    within = f" in {file.name}" if len(result.findings) > 1 else ""
    return f"{result.every or result.by} {group.name or '(empty)'}{within}"


def lowest(result: Assessment) -> list[str]:
    """The watched figure where it is lowest, unless that is just an only file's accuracy."""
    file, group = result.worst
    found, only = (group or file).estimated_metric, len(result.named) == 1
    if found is None or (only and result.metric.of is None):
        return []
    figure = f"{share(found.value, 1)} (90% interval {span(found.low, found.high)})"
    if result.metric.of is not None and found.high == 0:
        figure = f"0%, as {result.metric.of} is never predicted"
    where = "" if only else f" is lowest for {place(result)}"
    return [f"The estimated {result.metric.title}{where}: {figure}."]


def _audit(use: AuditUse) -> list[str]:
    sample = ", taken to be a uniform random sample" if use.uniform else ""
    lines = [f"From {count(use.labels, 'label')}{sample}; {use.right:,} agree with the prediction."]
    if use.passed_over:
        lines.append(f"The interval is wider for {count(use.passed_over, 'row')} passed over.")
    before = use.without_labels
    return [
        *lines,
        f"Without the labels: {share(before.value, 1)} ({span(before.low, before.high)}).",
    ]


def to_check(effort: Effort, noun: str) -> str:
    """How many to check for a target accuracy."""
    target = goal(effort.target)
    if not effort.rows:
        return f"To reach {target}, you should not need to check any {noun}s."
    if effort.share == 1:
        return (
            f"To reach {target}, check all {count(effort.rows, noun)} by eye: none can be shown "
            "to be right that often. Labels for a sample of them may lower this number."
        )
    return (
        f"To reach {target}, check the {count(effort.rows, f'least sure {noun}')} by eye "
        f"({share(effort.share)} of them). The others should then be at least {target} right."
    )


def measured_accuracy(result: Evaluation) -> list[str]:
    """The accuracy of labelled rows, and of their worst slice."""
    found = result.intervals["accuracy"]
    between = span(found.low, found.high)
    lines = [f"Accuracy: {share(found.value, 1)} ({result.level:.0%} interval {between})."]
    if result.groups:
        worst = min(result.groups, key=lambda group: group.accuracy)
        where = f"{result.every or result.by} {worst.name or '(empty)'}"
        figure = f"{share(worst.accuracy, 1)} of {count(worst.rows, 'row')}"
        lines.append(f"Accuracy is lowest for {where}: {figure}.")
    return lines


def partly_labelled(result: Evaluation) -> list[str]:
    """That only some rows were measured, if so."""
    if result.total_rows == result.rows:
        return []
    return [
        f"{result.rows:,} of {result.total_rows:,} rows have a label. The figures hold for the "
        "others only if these are a random sample."
    ]


def accepted(found: Threshold, rows: int) -> str:
    """The confidence that meets a target accuracy on labelled rows."""
    target, rest = goal(found.target), round((1 - found.coverage) * rows)
    if not found.coverage:
        return f"These rows support no threshold for an accuracy of {target}."
    if not rest:
        return f"To reach {target}, none of them needs checking."
    return (
        f"To reach {target}, accept a confidence of {found.confidence:.7g} or more, and check the "
        f"rest: here {count(rest, 'row')} ({share(1 - found.coverage)})."
    )


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more
