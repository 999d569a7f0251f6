"""The report of `evaluate`."""

from typing import Any

import numpy as np

from surefoot.metrics import Evaluation, Outcomes, Threshold, threshold_for_accuracy
from surefoot.report import plots
from surefoot.report.pages import shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import count, goal, points, share, span
from surefoot.scores import Scores


def page(result: Evaluation, scores: Scores | Outcomes | None = None, labels: Any = None) -> Page:
    """With the `scores` and `labels` that were evaluated, the page also goes class by class."""
    accuracy, threshold = result.intervals["accuracy"], result.threshold
    if threshold is None and scores is not None:
        threshold = threshold_for_accuracy(scores, labels, shared.USUAL_TARGET)
    target = threshold and threshold.target
    classes = f", {len(result.classes):,} classes" if result.classes else ""
    return Page(
        subject=f"{count(result.rows, 'labelled answer')}{classes}",
        headline=f"{share(result.accuracy, 1)} of the answers are right",
        accuracy=accuracy,
        lines=[
            f"On more data like this, expect {span(accuracy.low, accuracy.high)} "
            f"(a {result.level:.0%} interval). {_honesty(result)}",
            *([_advice(threshold, result.rows)] if threshold else []),
        ],
        facts={
            "Mean confidence": share(result.mean_confidence, 1),
            "Calibration error (ECE)": points(result.ece),
            "ECE by chance alone": points(result.ece_if_calibrated),
        },
        sections=[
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
                [
                    Plot.of(
                        "The risk-coverage curve", plots.risk_coverage, result.risk_coverage, target
                    )
                ],
            ),
            *(_by_class(scores, labels) if isinstance(scores, Scores) else ()),
            Section(
                "Every measure",
                "As fractions. For all but the first two, nearer to zero is better.",
                [Table.of(*result.table())],
                wide=True,
            ),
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


def _advice(found: Threshold, rows: int) -> str:
    target, to_check = goal(found.target), round((1 - found.coverage) * rows)
    if not found.coverage:
        return f"No level of confidence can be shown to reach {target} on these answers."
    if not to_check:
        return f"To reach {target}, none of them needs checking."
    return (
        f"To reach {target}, accept a confidence of {found.confidence:.7g} or more, and check the "
        f"rest: here {count(to_check, 'answer')} ({share(1 - found.coverage)})."
    )


def _by_class(scores: Scores, labels: Any) -> list[Section]:
    truth, given = np.asarray(scores.encode_labels(labels)), scores.predictions
    wrong = truth != given
    true, predicted, right = (
        np.bincount(columns, minlength=scores.n_classes)
        for columns in (truth, given, truth[~wrong])
    )
    rows = (
        [scores.classes[c], f"{true[c]:,}", f"{predicted[c]:,}"]
        + [share(right[c] / total[c] if total[c] else None) for total in (predicted, true)]
        for c in np.argsort(right - true, kind="stable")
    )
    pairs = shared.commonest_pairs(scores.classes, given[wrong], truth[wrong])
    return [
        Section(
            "How good is each class?",
            "The most missed come first. “Right” is precision, and “Found” is recall.",
            [Table.of(["Class", "True number", "Labelled", "Right", "Found"], rows)],
        ),
        Section(
            "Confusions",
            "The mistakes that are made most often." if pairs else "There are no mistakes.",
            [Table.of(["Labelled as", "Really", "Times"], pairs, text=2)] if pairs else [],
        ),
    ]
