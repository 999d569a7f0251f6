"""The sections that follow from an accuracy estimate, without labels."""

from collections.abc import Sequence

from surefoot.estimate import ClassOutlook, Estimate, Outlook
from surefoot.estimate.effort import Effort
from surefoot.report import plots, tables
from surefoot.report.pages import shared
from surefoot.report.parts import Plot, Section, Table
from surefoot.report.words import goal, share, span

MAX_PAIRS = 12


def likely_range(accuracy: Estimate) -> str:
    """The interval, as a sentence."""
    between = span(accuracy.low, accuracy.high, "and")
    return f"The true figure most likely lies between {between} (a 90% interval)."


def class_table(classes: Sequence[ClassOutlook]) -> Section:
    table = Table.of(*tables.estimated_classes(classes))
    return Section("How good is each class?", shared.CLASS_TERMS, [table], wide=True)


def class_counts(classes: Sequence[ClassOutlook]) -> Section:
    rows = min(len(classes), plots.MAX_BARS)
    largest = f" These are the {rows} largest." * (len(classes) > rows)
    return Section(
        "How many of each class?",
        f"Bars count the predictions. Dots and their 90% intervals allow for mistakes.{largest}",
        [Plot.of("A bar for each class's count", plots.class_counts, classes, rows=rows)],
    )


def confusions(classes: Sequence[ClassOutlook]) -> Section:
    pairs = sorted(((c.name, x) for c in classes for x in c.confusions), key=lambda p: -p[1].count)
    if not pairs:
        return Section("Likely confusions", "No two classes are likely to have been mixed up.")
    rows = ([name, other.name, f"{other.count:,.0f}"] for name, other in pairs[:MAX_PAIRS])
    return Section(
        "Likely confusions",
        "The classes that are hardest to tell apart. More examples of these help the most.",
        [Table.of(["Predicted as", "May really be", "Times, about"], rows, text=2)],
    )


def reliability(outlook: Outlook, measured: plots.Bins = ()) -> Section:
    text = (
        f"{shared.IDEAL} The green curve and its band follow from the estimate above, and "
        "are not a measurement."
    )
    if measured:
        text += " The dots are measured, by hiding examples and asking for their class."
    data = (outlook.scores.confidence[outlook.unlabelled], outlook.rest, measured)
    plot = Plot.of("The reliability diagram", plots.expected_reliability, *data)
    return Section(shared.RELIABILITY_TITLE, text, [plot])


def effort(outlook: Outlook, efforts: Sequence[Effort]) -> Section:
    rows = (
        [
            f"{goal(one.target)} right",
            f"{one.rows:,} ({share(one.share)})",
            "–" if one.threshold is None else str(one.threshold),
        ]
        for one in sorted(efforts, key=lambda one: one.target)
    )
    data = (outlook.scores.confidence[outlook.unlabelled], outlook.rest, efforts[0].target)
    return Section(
        "How many to check by eye?",
        "Mistakes gather among the least sure answers. The band shows how far off the curve may "
        "be, and the table plans for the worst of it.",
        [
            Plot.of("The risk-coverage curve", plots.expected_risk_coverage, *data),
            Table.of(["For the rest to be", "Check", "Confidence below"], rows),
        ],
    )
