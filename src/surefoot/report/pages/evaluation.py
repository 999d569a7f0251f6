"""The report of `evaluate`."""

from functools import partial

from surefoot.metrics import Evaluation
from surefoot.report import plots, sentences, tables
from surefoot.report.pages import shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import count, points, share, span


def page(result: Evaluation, scores: object = None, labels: object = None) -> Page:
    """The measured figures. `result` holds them all, so `scores` and `labels` add nothing."""
    accuracy, threshold = result.intervals["accuracy"], result.threshold or result.usual_threshold
    classes = f", {len(result.classes):,} classes" if result.classes else ""
    curve = (plots.risk_coverage, result.risk_coverage, threshold.target)
    return Page(
        subject=f"{count(result.rows, 'labelled answer')}{classes}",
        headline=f"{share(result.accuracy, 1)} of the answers are right",
        accuracy=accuracy,
        alerts=sentences.partly_labelled(result),
        lines=[
            f"On more data like this, expect {span(accuracy.low, accuracy.high)} "
            f"(a {result.level:.0%} interval). {_honesty(result)}",
            *sentences.measured_accuracy(result)[1:],
            sentences.accepted(threshold, result.rows),
        ],
        figures={
            "Mean confidence": share(result.mean_confidence, 1),
            "Calibration error (ECE)": points(result.ece),
            "ECE by chance alone": points(result.ece_if_calibrated),
        },
        sections=[
            *_groups(result),
            *_classes(result),
            Section(
                shared.RELIABILITY_TITLE,
                f"{shared.IDEAL} Below it, the classifier is too sure. Larger dots hold more "
                "answers.",
                [Plot.of("The reliability diagram", plots.reliability, result.reliability)],
            ),
            Section(
                shared.RISK_TITLE,
                "The lower the curve, the better the confidence tells right answers from wrong "
                "ones, and the more is gained by setting the least sure aside.",
                [Plot.of("The risk-coverage curve", *curve)],
            ),
            Section(
                "Every measure",
                "As fractions. For all but the first two, nearer to zero is better.",
                [Table.of(*result.table())],
                wide=True,
            ),
            *shared.how_read(result.read_as),
        ],
    )


def _honesty(result: Evaluation) -> str:
    gap = result.intervals["signed_gap"]
    if (gap.low > 0 or gap.high < 0) and abs(gap.value) >= 0.01:
        way = "too sure" if gap.value > 0 else "too modest"
        return f"The classifier is {way}, by {points(abs(gap.value))} on average."
    if result.ece > max(2 * result.ece_if_calibrated, 0.01):
        return "Its confidence is right on average, but too high in places and too low in others."
    return "These answers show no clear gap between confidence and accuracy."


def _groups(result: Evaluation) -> list[Section]:
    if not result.groups:
        return []
    if series := {g.position: g for g in result.groups if g.position is not None}:
        names = {time: group.name for time, group in series.items()}
        measured = {time: group.accuracy_interval for time, group in series.items()}
        plot = Plot.of("Accuracy over time", plots.over_time, names, {}, measured)
    else:
        worst = sorted(result.groups, key=lambda group: group.accuracy)[: plots.MAX_BARS]
        named = {group.name or "(empty)": group.accuracy_interval for group in worst}
        draw = partial(plots.estimates, label="Accuracy")
        plot = Plot.of("Each accuracy and its interval", draw, named, rows=len(named))
    parts = (plot, Table.of(*tables.groups(result)))
    return [Section(f"By {result.every or result.by}", shared.BRACKETS, parts, wide=True)]


def _classes(result: Evaluation) -> list[Section]:
    if not result.classes:
        return []
    text = f"The weakest come first. {shared.CLASS_TERMS}"
    sections = [
        Section(
            "How good is each class?", text, [Table.of(*tables.measured_classes(result))], wide=True
        )
    ]
    if len(result.classes) <= plots.MAX_BARS:
        data = (result.classes, result.confusion_matrix)
        plot = Plot.of("The confusion matrix", plots.confusion_matrix, *data, rows=15)
        sections.append(Section("Confusion matrix", "Darker cells hold more of their row.", [plot]))
    if result.mistakes:
        table = Table.of(*tables.mistakes(result), text=2)
        sections.append(Section("Confusions", "The mistakes that are made most often.", [table]))
    return sections
