"""How `surefoot estimate` shows what it found."""

from collections.abc import Sequence
from typing import Any

from surefoot.cli.output import print_line, print_table
from surefoot.estimate import ClassOutlook
from surefoot.estimate.assessment import Assessment, Finding
from surefoot.report import sentences, tables
from surefoot.report.words import count

MAX_CLASSES = 25
MAX_GROUPS = 60


def json_fields(result: Assessment) -> dict[str, Any]:
    """The top level describes the one file, or the lowest ranked of several."""
    return {
        "method": result.method,
        "metric": str(result.metric),
        **_finding_fields(result.findings[-1]),
        "by": result.by,
        "every": result.every,
        "ranking": list(map(_finding_fields, result.findings)) if result.findings[1:] else [],
        "audit": result.audit,
        "threshold": result.threshold,
        "to_check": result.effort,
        "warnings": result.warnings,
        "read_as": result.read_as,
    }


def print_assessment(result: Assessment) -> None:
    """The verdict and the worst figure, then the evidence."""
    file = result.worst[0]
    accuracy, several = file.estimated_accuracy, len(result.findings) > 1
    lines = [*sentences.unchecked(accuracy), *sentences.verdict(result), *sentences.lowest(result)]
    if not several and accuracy:
        lines += [
            f"Estimated accuracy of {count(file.rows, 'row')}: {accuracy}",
            *sentences.evidence(result),
        ]
    elif not several:
        lines.append(f"{result.method} of {file.rows:,} rows: {file.score:.4f}")
    _print_lines([*lines, *result.warnings])
    if several:
        _print_findings("File", result.findings, result)
    for finding in reversed(result.findings):
        if finding.groups:
            where = f" in {finding.name}" if several else ""
            _print_findings(f"{result.every or result.by}{where}", finding.groups, result)
    if not several and accuracy:
        print_line()
        print_classes(file.classes)
        if accuracy.evidence and (changes := tables.changes(accuracy.evidence))[1]:
            print_line()
            print_table(*changes)
    print_line()
    _print_lines([*sentences.advice(result, "row"), *result.read_as])


def print_classes(classes: Sequence[ClassOutlook]) -> None:
    """The largest classes' estimated figures, with their 90% intervals."""
    header, rows = tables.estimated_classes(classes)
    print_table(header[:-1], (row[:-1] for row in rows[:MAX_CLASSES]))  # F1 would not fit
    if hidden := len(rows[MAX_CLASSES:]):
        print_line(f"and {hidden:,} smaller classes, which --json and --report list")


def _finding_fields(finding: Finding) -> dict[str, Any]:
    accuracy = finding.estimated_accuracy
    return {
        "name": finding.name,
        "rows": finding.rows,
        "estimated_accuracy": accuracy and accuracy.bounds(),
        "evidence": accuracy and accuracy.evidence,
        "score": finding.score,
        "estimated_metric": finding.estimated_metric,
        "measured": finding.measured,
        "classes": finding.classes,
        "groups": list(map(_finding_fields, finding.groups)),
    }


def _print_lines(lines: Sequence[str]) -> None:
    for line in lines:
        print_line(line)


def _print_findings(title: str, findings: Sequence[Finding], result: Assessment) -> None:
    """A series in the order of time, and anything else with the worst first."""
    series = findings[0].position is not None
    shown = (
        findings[-MAX_GROUPS:] if series else sorted(findings, key=lambda f: f.merit)[:MAX_GROUPS]
    )
    header, rows = tables.comparison(title, shown, result)
    print_line()
    print_table(header, rows)
    if hidden := len(findings) - len(shown):
        print_line(f"and {hidden:,} {'earlier' if series else 'better'}, which --json lists")
