"""The report of `estimate`."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

from surefoot.estimate import Estimate, Evidence
from surefoot.estimate.assessment import Assessment, Finding
from surefoot.report import plots, sentences, tables
from surefoot.report.pages import outlook, shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import about, count, share
from surefoot.scores import Scores


def page(result: Assessment | Estimate, scores: Scores | None = None) -> Page:
    """The verdict and the lowest figure, then the files, their slices, the classes and evidence.

    With an `Estimate`, the `scores` that it is of add the classes and how many to check.
    """
    if isinstance(result, Estimate):
        result = Assessment.of_estimate(result, scores)
    file, group = result.worst
    accuracy, several, worst = file.estimated_accuracy, len(result.findings) > 1, group or file
    if accuracy is None or worst.estimated_metric is None:
        headline = (
            f"The {'lowest ' * len(result.named[1:2])}{result.method} score is {worst.score:.3f}"
        )
        lines = []
    else:
        headline, lines = _headline(result), [*sentences.lowest(result)]
        if lines:
            whole = f"all of {file.name}" if several else "all the rows"
            lines.append(f"The estimated accuracy of {whole} is {accuracy}.")
        else:
            lines.append(outlook.likely_range(accuracy))
        lines += [*sentences.evidence(result), *sentences.advice(result, "answer")]
    sections = [_comparison("Each file", "File", result.findings, result)] if several else []
    for finding in reversed(result.findings):
        if finding.groups:
            by = str(result.every or result.by)
            title = f"By {by}" + f", in {finding.name}" * several
            sections.append(_comparison(title, by, finding.groups, result))
    if seen := result.outlook:
        sections += [outlook.class_table(file.classes), outlook.class_counts(file.classes)]
        sections.append(outlook.confusions(file.classes))
        if seen.unlabelled.any():
            sections += [outlook.reliability(seen), outlook.effort(seen, result.effort)]
    if accuracy and accuracy.evidence:
        sections += _evidence(accuracy.evidence, result.method)
    where = count(len(result.findings), "file") if several else PurePath(file.name).name
    rows = sum(finding.rows for finding in result.findings)
    return Page(
        subject=f"{count(rows, 'answer')} in {where}" if where else "An estimate",
        headline=headline,
        accuracy=worst.estimated_metric,
        alerts=[*sentences.unchecked(accuracy), *sentences.verdict(result), *result.warnings],
        lines=lines,
        sections=[*sections, *shared.how_read(result.read_as)],
    )


def _headline(result: Assessment) -> str:
    file, group = result.worst
    figure = about((group or file).merit)
    if result.named[1:]:
        return f"The lowest {result.metric.title} is {figure}, for {sentences.place(result)}"
    if result.metric.of:
        return f"The {result.metric.title} is {figure}"
    return f"{figure.capitalize()} of the answers should be right"


def _comparison(
    title: str, heading: str, findings: Sequence[Finding], result: Assessment
) -> Section:
    least, label = result.threshold and result.threshold.least, f"Estimated {result.metric.title}"
    text = f"The lowest first. {shared.BRACKETS}"
    parts: list[Plot | Table] = []
    if series := {f.position: f for f in findings if f.position is not None}:
        text = "The band and the brackets are 90% intervals."
        names = {time: f.name for time, f in series.items()}
        estimated = {time: f.estimated_metric for time, f in series.items() if f.estimated_metric}
        measured = {time: f.measured for time, f in series.items() if f.measured}
        if estimated:
            data = (names, estimated, measured, least, label)
            parts.append(Plot.of(f"{label} over time", plots.over_time, *data))
    else:
        findings = sorted(findings, key=lambda finding: finding.merit)
        if drawn := {
            f.name or "(empty)": f for f in findings[: plots.MAX_BARS] if f.estimated_metric
        }:
            arrived = {name: f.measured for name, f in drawn.items() if f.measured}
            draw = partial(plots.estimates, measured=arrived, label=label)
            named = {name: f.estimated_metric for name, f in drawn.items()}
            parts.append(Plot.of(f"{label}, with intervals", draw, named, least, rows=len(named)))
    if any(finding.measured for finding in findings):
        text += " Measured values come from the labels that have arrived, which no estimate uses."
    parts.append(Table.of(*tables.comparison(heading, findings, result)))
    return Section(title, text, parts, wide=True)


def _evidence(seen: Evidence, method: str) -> list[Section]:
    header, rows = tables.changes(seen)
    if seen.dispersity is not None:
        figures = (seen.dispersity, seen.reference_dispersity)
        rows.append(["Evenness of the classes (dispersity)", *map(share, figures)])
    text = (
        f"The method “{method}” reads the scores alone. Only an audit, in which someone labels a "
        "sample, can see a change in what the labels mean."
    )
    return (
        [Section("What changed in the scores", text, [Table.of(header, rows)], wide=True)]
        if rows
        else []
    )
