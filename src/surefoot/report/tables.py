"""The tables that the terminal and the page both show, each as a header and rows of text."""

from collections.abc import Sequence

from surefoot.estimate import ClassOutlook, Evidence
from surefoot.estimate.assessment import Assessment, Finding
from surefoot.metrics import Evaluation
from surefoot.report.words import number_within, share, share_within

Cells = tuple[list[str], list[list[str]]]


def comparison(title: str, findings: Sequence[Finding], result: Assessment) -> Cells:
    """A header, and a row of text for each file or slice."""

    def cells(finding: Finding) -> dict[str, str]:
        row = {title: finding.name or "(empty)", "Rows": f"{finding.rows:,}"}
        if finding.score is not None:
            row["Score"] = f"{finding.score:.4f}"
        if accuracy := finding.estimated_accuracy:
            row[f"Est. {result.metric.title}"] = share_within(finding.estimated_metric)
            if any(one.measured for one in findings):
                row["Measured"] = share_within(finding.measured)
                row["Labels"] = f"{finding.measured.rows if finding.measured else 0:,}"
            if accuracy.evidence and result.method != "run":  # a run has one finding for all
                row["Change"] = accuracy.evidence.cause
        return row

    return list(cells(findings[0])), [list(cells(finding).values()) for finding in findings]


def changes(seen: Evidence) -> Cells:
    """How the scores differ from the reference's, or from what was expected."""
    rows = [
        *((f"Grew: {c.name}", c.predicted, c.expected) for c in seen.grew),
        *((f"Shrank: {c.name}", c.predicted, c.expected) for c in seen.shrank),
    ]
    if seen.confidence is not None and seen.reference_confidence is not None:
        rows.insert(0, ("Mean confidence", seen.confidence, seen.reference_confidence))
    header = ["", "Seen", "Expected" if seen.reference_confidence is None else "Reference"]
    return header, [[title, share(now, 1), share(usual, 1)] for title, now, usual in rows]


def estimated_classes(classes: Sequence[ClassOutlook]) -> Cells:
    """The largest class first."""
    return ["Class", "Predicted", "Est. count", "Est. precision", "Est. recall", "Est. F1"], [
        [
            c.name,
            f"{c.predicted:,}",
            number_within(c.count_interval),
            *map(share_within, (c.precision_interval, c.recall_interval, c.f1_interval)),
        ]
        for c in sorted(classes, key=lambda c: -max(c.predicted, c.estimated_count))
    ]


def measured_classes(result: Evaluation) -> Cells:
    """The class of lowest F1 first."""
    return ["Class", "Count", "Predicted", "Precision", "Recall", "F1"], [
        [
            c.name,
            f"{c.count:,}",
            f"{c.predicted:,}",
            *map(share_within, (c.precision_interval, c.recall_interval, c.f1_interval)),
        ]
        for c in sorted(result.by_class, key=lambda c: 2 if c.f1 is None else c.f1)
    ]


def confusion_matrix(result: Evaluation) -> Cells:
    names, matrix = result.classes or (), result.confusion_matrix
    rows = [] if matrix is None else zip(names, matrix.tolist(), strict=True)
    return ["True \\ predicted", *names], [[name, *(f"{n:,}" for n in row)] for name, row in rows]


def mistakes(result: Evaluation) -> Cells:
    rows = [[m.true, m.predicted, f"{m.count:,}"] for m in result.mistakes]
    return ["True class", "Predicted as", "Times"], rows


def groups(result: Evaluation) -> Cells:
    """A series in the order of time, and anything else with the worst first."""
    series = any(group.position is not None for group in result.groups)
    return [result.every or result.by or "", "Rows", "Accuracy", "Mean confidence", "ECE"], [
        [
            g.name or "(empty)",
            f"{g.rows:,}",
            share_within(g.accuracy_interval),
            share(g.mean_confidence),
            f"{g.ece:.3f}",
        ]
        for g in (result.groups if series else sorted(result.groups, key=lambda g: g.accuracy))
    ]


def reliability(result: Evaluation) -> Cells:
    return ["Confidence", "Rows", "Mean", "Accuracy"], [
        [f"{b.low:.2f} to {b.high:.2f}", f"{b.rows:,}", f"{b.confidence:.3f}", f"{b.accuracy:.3f}"]
        for b in result.reliability
    ]
