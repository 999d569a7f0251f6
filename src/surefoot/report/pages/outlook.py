"""The sections that follow from confidences and an accuracy estimate, without labels."""

from collections.abc import Sequence

import numpy as np

from surefoot.estimate import Estimate
from surefoot.estimate.outlook import (
    ClassOutlook,
    chances_right,
    safe_rows_to_check,
    shares_if_wrong,
)
from surefoot.report import plots
from surefoot.report.pages import shared
from surefoot.report.parts import Plot, Section, Table
from surefoot.report.words import count, goal, share, span
from surefoot.scores import Scores

TARGETS = (0.9, 0.95, 0.99)
MAX_CONFUSED = (
    30  # the classes whose mistakes are traced: all pairs of many would not fit in memory
)


class Outlook:
    """What to expect of these answers. `noun` is what the page calls one of them."""

    def __init__(self, scores: Scores, accuracy: Estimate, target: float | None, noun: str) -> None:
        self._scores, self._confidence = scores, scores.confidence
        self._accuracy, self._noun = accuracy, noun
        self._target = target or shared.USUAL_TARGET
        self._to_check = {
            one: safe_rows_to_check(scores.confidence, accuracy, one)
            for one in sorted({*TARGETS, self._target})
        }

    def advice(self) -> str:
        """How many to check for the target accuracy."""
        target, check = goal(self._target), self._to_check[self._target]
        number = int(check.sum())
        if not number:
            return f"To reach {target}, you should not need to check any {self._noun}s."
        if check.all():
            return f"To reach {target}, check all {count(number, self._noun)} by eye."
        return (
            f"To reach {target}, check the {count(number, f'least sure {self._noun}')} by eye "
            f"({share(check.mean())} of them). The others should then be at least {target} right."
        )

    def reliability(self, measured: plots.Bins = ()) -> Section:
        text = (
            f"{shared.IDEAL} The green curve and its band follow from the estimate above, and "
            "are not a measurement."
        )
        if measured:
            text += " The dots are measured, by hiding examples and asking for their class."
        data = (self._confidence, self._accuracy, measured)
        plot = Plot.of("The reliability diagram", plots.expected_reliability, *data)
        return Section(shared.RELIABILITY_TITLE, text, [plot])

    def risk(self) -> Section:
        data = (self._confidence, self._accuracy, self._target)
        return Section(
            shared.RISK_TITLE,
            "Mistakes gather among the least sure answers, so the fewer you keep, the fewer of "
            "them are wrong. The curve is an estimate, and the band shows how far off it may be.",
            [Plot.of("The risk-coverage curve", plots.expected_risk_coverage, *data)],
        )

    def confusions(self) -> Section:
        scores = self._scores
        wrong = 1 - chances_right(self._confidence, self._accuracy.value)
        worst = np.argsort(-np.bincount(scores.predictions, wrong))[:MAX_CONFUSED]

        def expected(chunk: Scores, rows: slice) -> np.ndarray:
            return ((chunk.predictions == worst[:, None]) * wrong[rows]) @ shares_if_wrong(chunk)

        counts = scores.sum_chunks(expected)
        first, second = np.indices(counts.shape).reshape(2, -1)
        pairs = shared.commonest_pairs(scores.classes, worst[first], second, counts.ravel())
        if not pairs:
            return Section("Likely confusions", "No two classes are likely to have been mixed up.")
        return Section(
            "Likely confusions",
            "The classes that are hardest to tell apart. More examples of these help the most.",
            [Table.of(["Labelled as", "May really be", "Times, about"], pairs, text=2)],
        )

    def effort(self) -> Section:
        rows = [
            [
                f"{goal(target)} right",
                f"{check.sum():,}",
                share(check.mean()),
                f"{self._confidence[check].max():.4f}" if check.any() else "–",
            ]
            for target, check in self._to_check.items()
        ]
        return Section(
            "How many to check by eye?",
            "Sort the answers by confidence, and check from the lowest up. These numbers lean "
            "to the safe side.",
            [Table.of(["For the rest to be", "Check", "Share", "Up to confidence"], rows)],
        )


def likely_range(accuracy: Estimate) -> str:
    """The interval, as a sentence."""
    between = span(accuracy.low, accuracy.high, "and")
    return f"The true figure most likely lies between {between} (a 90% interval)."


def class_sections(classes: Sequence[ClassOutlook]) -> list[Section]:
    """Each class's count as a plot, and its estimated precision and recall as a table."""
    largest = f" These are the {plots.MAX_BARS} largest." * (len(classes) > plots.MAX_BARS)
    rows = (
        [
            c.name,
            f"{c.predicted:,}",
            f"{c.estimated_count:,.0f}",
            share(c.precision),
            share(c.recall),
        ]
        for c in sorted(classes, key=lambda c: -c.predicted)
    )
    return [
        Section(
            "How many of each class?",
            f"Bars count the labels. Dots allow for the likely mistakes.{largest}",
            [Plot.of("A bar for each class's count", plots.class_counts, classes)],
        ),
        Section(
            "How good is each class?",
            "“Right” is the share of these labels that should be correct. “Found” is the share "
            "of the class that got its label. Both are estimates.",
            [Table.of(["Class", "Labelled", "Likely number", "Right", "Found"], rows)],
        ),
    ]
