"""How `surefoot estimate` shows what it found."""

from collections.abc import Sequence
from typing import Any

from surefoot.cli.output import print_line, print_table
from surefoot.estimate import Evidence
from surefoot.estimate.assessment import Assessment, AuditUse, Finding
from surefoot.estimate.outlook import ClassOutlook
from surefoot.report.words import number_within, share_within

MAX_CLASSES = 25
BOUNDS = {"value": "estimate", "low": "interval's low end", "high": "interval's high end"}


def json_fields(result: Assessment) -> dict[str, Any]:
    """The top level describes the one file, or the lowest ranked of several."""
    return {
        "method": result.method,
        **_finding_fields(result.findings[-1]),
        "by": result.by,
        "ranking": list(map(_finding_fields, result.findings)) if result.findings[1:] else [],
        "audit": result.audit
        and vars(result.audit) | {"without_labels": result.audit.without_labels.bounds()},
        "threshold": result.threshold,
    }


def print_assessment(result: Assessment) -> None:
    first = result.findings[0]
    if len(result.findings) > 1:
        _print_findings("File, best first", result.findings)
    elif accuracy := first.estimated_accuracy:
        print_line(f"Estimated accuracy of {first.rows:,} rows: {accuracy}")
        if result.audit:
            _print_audit(result.audit)
        if accuracy.evidence:
            _print_evidence(accuracy.evidence)
    else:
        print_line(f"{result.method} of {first.rows:,} rows: {first.score:.4f}")
    if first.estimated_accuracy is None:
        print_line("This score ranks test sets. It is not an accuracy: --shifted maps it to one.")
    elif first.score is None and result.method != "auto":
        print_line(f"The interval of {result.method} allows for sampling only, not for shift.")
    for finding in result.findings:
        if finding.groups:
            print_line()
            where = f" in {finding.name}" if len(result.findings) > 1 else ""
            _print_findings(f"{result.by}{where}", finding.groups)
    if (gate := result.threshold) and gate.failed:
        print_line()
        print_line(f"The {BOUNDS[gate.bound]} is below {gate.least:.1%} for:")
        for name in gate.failed:
            print_line(f"  {name}")


def print_classes(classes: Sequence[ClassOutlook]) -> None:
    """The largest classes' estimated figures, with their intervals."""
    shown = sorted(classes, key=lambda c: -max(c.predicted, c.estimated_count))[:MAX_CLASSES]
    print_table(
        ["Class", "Predicted", "Est. count", "Est. precision", "Est. recall"],
        (
            [
                c.name,
                f"{c.predicted:,}",
                number_within(c.count_interval),
                share_within(c.precision_interval),
                share_within(c.recall_interval),
            ]
            for c in shown
        ),
    )
    if hidden := len(classes) - len(shown):
        print_line(f"and {hidden:,} smaller classes, which --json and --report list")


def _finding_fields(finding: Finding) -> dict[str, Any]:
    accuracy = finding.estimated_accuracy
    return vars(finding) | {
        "estimated_accuracy": accuracy and accuracy.bounds(),
        "evidence": accuracy and accuracy.evidence,
        "groups": list(map(_finding_fields, finding.groups)),
    }


def _print_findings(title: str, findings: Sequence[Finding]) -> None:
    def cells(finding: Finding) -> dict[str, str]:
        row = {"Rows": f"{finding.rows:,}"}
        if finding.score is not None:
            row["Score"] = f"{finding.score:.4f}"
        if accuracy := finding.estimated_accuracy:
            row["Accuracy"] = f"{accuracy.value:.1%}"
            row["90% interval"] = f"{accuracy.low:.1%} to {accuracy.high:.1%}"
            if seen := accuracy.evidence:
                row["Confidence"] = f"{seen.confidence:.1%}"
                row["Dispersity"] = f"{seen.dispersity:.2f}"
                row["Change"] = seen.cause
        return row

    rows = ([finding.name or "(empty)", *cells(finding).values()] for finding in findings)
    print_table([title, *cells(findings[0])], rows)


def _print_audit(audit: AuditUse) -> None:
    sample = ", taken to be a uniform random sample" if audit.uniform else ""
    print_line(f"From {audit.labels:,} labels{sample}; {audit.right:,} agree with the prediction.")
    if audit.passed_over:
        print_line(f"The interval is wider for {audit.passed_over:,} rows that were passed over.")
    print_line(f"Without the labels: {audit.without_labels}")


def _print_evidence(seen: Evidence) -> None:
    print_line(seen.reason)
    print_line()
    rows = [
        ("Mean confidence", seen.confidence, seen.reference_confidence, ".1%"),
        ("Dispersity", seen.dispersity, seen.reference_dispersity, ".2f"),
        *((f"Grew: {c.name}", c.predicted, c.expected, ".1%") for c in seen.grew),
        *((f"Shrank: {c.name}", c.predicted, c.expected, ".1%") for c in seen.shrank),
    ]
    print_table(
        ["", "Seen", "Expected" if seen.reference_confidence is None else "Reference"],
        (
            [title, format(now, style), "" if usual is None else format(usual, style)]
            for title, now, usual, style in rows
        ),
    )
