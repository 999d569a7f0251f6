"""The report of `estimate`."""

from collections.abc import Sequence

from surefoot.estimate import Estimate
from surefoot.estimate.assessment import Assessment, Finding
from surefoot.estimate.outlook import class_outlooks
from surefoot.report import plots
from surefoot.report.pages.outlook import Outlook, class_sections, likely_range
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import about, count, goal, share, span
from surefoot.scores import Scores

BOUNDS = {"value": "estimate", "low": "interval’s lower end", "high": "interval’s upper end"}


def page(result: Assessment | Estimate, scores: Scores | None = None) -> Page:
    """The best set's estimate, then the ranking of several sets, the slices and the evidence.

    With the `scores` of an only set, the page also tells what to expect of each class.
    """
    if isinstance(result, Estimate):
        result = Assessment("", (Finding("", len(scores or ()), result),))
    best, several = result.findings[0], len(result.findings) > 1
    accuracy = best.estimated_accuracy
    least = result.threshold.least if result.threshold else None
    if accuracy is None:
        headline = f"The {result.method} score is {best.score:.3f}"
        lines = ["This score ranks sets of answers, the higher the better. It is not an accuracy."]
    else:
        headline = f"{about(accuracy.value).capitalize()} of the answers should be right"
        reason = f" {accuracy.evidence.reason}" if accuracy.evidence else ""
        lines = [likely_range(accuracy) + reason]
    if several:
        lines.insert(0, f"That is for {best.name}, the best of {len(result.findings):,}.")
    facts, sections = _evidence(accuracy)
    if accuracy and scores is not None and not several:
        outlook = Outlook(scores, accuracy, None, "answer")
        lines.append(outlook.advice())
        sections[:0] = class_sections(class_outlooks(scores, accuracy.value))
        sections += [outlook.reliability(), outlook.risk(), outlook.confusions(), outlook.effort()]
    for finding in reversed(result.findings):
        if finding.groups:
            title = f"By {result.by}" + f", in {finding.name}" * several
            sections[:0] = _comparison(title, result.by or "", finding.groups, least)
    if several:
        sections[:0] = _comparison("Ranking", "File", result.findings, least)
    return Page(
        subject=f"{count(best.rows, 'answer')} in {best.name}" if best.name else "An estimate",
        headline=headline,
        accuracy=accuracy,
        lines=[*_gate(result), *lines, *([_basis(result)] if result.method else [])],
        facts=facts,
        sections=sections,
    )


def _basis(result: Assessment) -> str:
    if (audit := result.audit) is None:
        return (
            f"The method, “{result.method}”, used no true labels. Only an audit, in which "
            "someone labels a sample, can see a change in what the labels mean."
        )
    return (
        f"This rests on an audit of {count(audit.labels, 'label')}, with {audit.right:,} right. "
        f"The scores alone suggested {share(audit.without_labels.value)}."
    )


def _gate(result: Assessment) -> list[str]:
    if (gate := result.threshold) is None:
        return []
    rule = f"The {BOUNDS[gate.bound]} had to reach {goal(gate.least)}"
    if not gate.failed:
        return [f"Passed. {rule}, and it does."]
    more = f" and {len(gate.failed) - 5:,} more" * (len(gate.failed) > 5)
    return [f"Failed. {rule}, and falls short for {', '.join(gate.failed[:5])}{more}."]


def _comparison(
    title: str, heading: str, findings: Sequence[Finding], least: float | None
) -> list[Section]:
    named = {f.name: f.estimated_accuracy for f in findings if f.estimated_accuracy}
    worst_first = sorted(findings, key=lambda finding: finding.merit)
    if not named:
        rows = [[f.name, f"{f.rows:,}", f"{f.score:.3f}"] for f in reversed(worst_first)]
        return [Section(title, "The best first.", [Table.of([heading, "Rows", "Score"], rows)])]
    rows = [
        [f.name, f"{f.rows:,}", share(found.value), span(found.low, found.high)]
        for f in worst_first
        if (found := f.estimated_accuracy)
    ]
    plot = Plot.of("Each estimate and its interval", plots.estimates, named, least)
    table = Table.of([heading, "Rows", "Accuracy", "Likely range"], rows)
    return [
        Section(title, "Each estimate, with its 90% interval in a lighter shade.", [plot]),
        Section("In numbers", "The lowest first.", [table]),
    ]


def _evidence(accuracy: Estimate | None) -> tuple[dict[str, str], list[Section]]:
    if accuracy is None or (seen := accuracy.evidence) is None:
        return {}, []
    figures = {
        "Mean confidence": seen.confidence,
        "Mean confidence of the reference": seen.reference_confidence,
        "Evenness of the classes": seen.dispersity,
        "Evenness in the reference": seen.reference_dispersity,
    }
    facts = {caption: share(value) for caption, value in figures.items() if value is not None}
    rows = [[c.name, share(c.expected, 1), share(c.predicted, 1)] for c in seen.grew + seen.shrank]
    changed = Section(
        "Classes that changed",
        "These are predicted clearly more or less often than expected.",
        [Table.of(["Class", "Expected", "Predicted"], rows)],
        wide=True,
    )
    return facts, [changed] if rows else []
