"""The report of `calibrate`."""

from typing import Any

import numpy as np

from surefoot import metrics
from surefoot.calibrate import Calibrator
from surefoot.calibrate.effect import Effect, Extras
from surefoot.calibrate.summary import Summary
from surefoot.report import plots
from surefoot.report.pages import shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import count, goal, points, share
from surefoot.scores import Scores


def page(
    calibrator: Calibrator,
    scores: Scores,
    reference: tuple[Scores, Any] | None = None,
    extras: Extras | None = None,
    reference_extras: Extras | None = None,
    summary: Summary | None = None,
) -> Page:
    """The `Effect` of a fitted calibrator on `scores`, with the command's `summary`."""
    effect = Effect.of(calibrator, scores, reference, extras, reference_extras)
    summary = summary or Summary.of(calibrator, rows=len(scores))
    was, now = (share(one.confidence.mean(), 1) for one in (effect.before, effect.after))
    lines = ["Without enough labelled scores, this page cannot measure how much that helps."]
    figures = {"Method": summary.method}
    if summary.temperature:
        figures["Temperature"] = f"{summary.temperature:.4g}"
    changed = np.mean(effect.before.predictions != effect.after.predictions)
    figures["Answers that change class"] = share(changed, 1)
    spread = {"After": effect.after.confidence, "Before": effect.before.confidence}
    sections = [
        Section(
            "How the confidence moved",
            "The confidence of the answers that were calibrated, before and after.",
            [Plot.of("Two histograms of confidence", plots.confidence_histogram, spread)],
        )
    ]
    if effect.held_out:
        before, after = effect.held_out
        lines = [
            f"On labelled answers, the gap between confidence and accuracy (ECE) goes from "
            f"{points(metrics.ece(before))} to {points(metrics.ece(after))}. Chance alone would "
            f"leave {points(metrics.ece_if_calibrated(after))}.",
            "Each of those answers was calibrated by a fit that had not seen it. The result "
            "carries over as far as the new data resembles them.",
        ]
        bins = {"After": metrics.reliability(after), "Before": metrics.reliability(before)}
        plot = Plot.of("Reliability diagrams, before and after", plots.reliability, bins)
        sections.insert(0, Section(shared.RELIABILITY_TITLE, shared.IDEAL, [plot]))
    if summary.coverage and summary.set_sizes:
        figures["Coverage of the sets"] = goal(summary.coverage)
        figures["Mean set size"] = f"{summary.mean_set_size:.2f}"
        sizes = (
            [str(n), f"{rows:,}", share(rows / summary.rows, 1)]
            for n, rows in enumerate(summary.set_sizes)
            if rows
        )
        text = (
            f"Each answer has a set of classes, which holds the true one {goal(summary.coverage)} "
            "of the time on data like the reference. A set of one class needs no second look."
        )
        sections.append(
            Section(
                "Conformal sets",
                text,
                [Table.of(["Classes in the set", "Answers", "Share"], sizes)],
            )
        )
    if losses := summary.cross_validated_nll:
        tried = ([name, f"{loss:.4f}"] for name, loss in losses.items())
        text = "Lower is better. A simpler method is kept unless another clearly beats it."
        table = Table.of(["Method", "Cross-validated NLL"], tried)
        sections.append(Section("The methods that were tried", text, [table]))
    return Page(
        subject=f"{count(len(scores), 'answer')}, calibrated",
        headline=f"Mean confidence goes from {was} to {now}",
        lines=lines,
        alerts=summary.warnings,
        figures=figures,
        sections=[*sections, *shared.how_read(summary.read_as)],
    )
