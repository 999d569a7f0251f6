"""The report of `calibrate`."""

from copy import deepcopy
from typing import Any

import numpy as np

from surefoot import metrics
from surefoot.calibrate import Calibrator
from surefoot.calibrate.base import sample_rows
from surefoot.report import plots
from surefoot.report.pages import shared
from surefoot.report.parts import Page, Plot, Section, Table
from surefoot.report.words import count, points, share
from surefoot.scores import Scores

FOLDS = 3
FEWEST_ROWS, MAX_ROWS = 30, 50_000

Extras = dict[str, np.ndarray]


def page(
    calibrator: Calibrator,
    scores: Scores,
    reference: tuple[Scores, Any] | None = None,
    extras: Extras | None = None,
    reference_extras: Extras | None = None,
) -> Page:
    """What a fitted calibrator does to `scores`.

    Args:
        reference: The scores and labels that it was fitted on, to measure how much it helps.
        extras, reference_extras: Further arguments of `transform` and `fit`, a value a row.
    """
    chosen = getattr(calibrator, "chosen_", calibrator)
    rows = sample_rows(scores)
    before = scores[rows]
    after = calibrator.transform(before, **_take(extras, rows))
    was, now = (share(one.confidence.mean(), 1) for one in (before, after))
    headline = f"Mean confidence goes from {was} to {now}"
    lines = ["Without enough labelled scores, this page cannot measure how much that helps."]
    facts = {
        "Method": chosen.name,
        "Answers that change class": share(np.mean(before.predictions != after.predictions), 1),
    }
    spread = {"After": after.confidence, "Before": before.confidence}
    sections = [
        Section(
            "How the confidence moved",
            "The confidence of the answers that were calibrated, before and after.",
            [Plot.of("Two histograms of confidence", plots.confidence_histogram, spread)],
        )
    ]
    if reference and len(reference[0]) >= FEWEST_ROWS:
        seen = _held_out(chosen, *reference, reference_extras)
        new, old = (metrics.ece(one) for one in seen.values())
        chance = metrics.ece_if_calibrated(seen["After"])
        lines = [
            f"On labelled answers, the gap between confidence and accuracy (ECE) goes from "
            f"{points(old)} to {points(new)}. Chance alone would leave {points(chance)}.",
            "Each of those answers was calibrated by a fit that had not seen it. The result "
            "carries over as far as the new data resembles them.",
        ]
        bins = {name: metrics.reliability(one) for name, one in seen.items()}
        plot = Plot.of("Reliability diagrams, before and after", plots.reliability, bins)
        sections.insert(0, Section(shared.RELIABILITY_TITLE, shared.IDEAL, [plot]))
    if losses := getattr(calibrator, "losses_", None):
        tried = ([name, f"{loss:.4f}"] for name, loss in losses.items())
        text = "Lower is better. A simpler method is kept unless another clearly beats it."
        table = Table.of(["Method", "Cross-validated NLL"], tried)
        sections.append(Section("The methods that were tried", text, [table], wide=True))
    subject = f"{count(len(scores), 'answer')}, calibrated"
    return Page(subject, headline, lines, facts=facts, sections=sections)


def _held_out(
    calibrator: Calibrator, scores: Scores, labels: Any, extras: Extras | None
) -> dict[str, metrics.Outcomes]:
    """On the rows that it was fitted to, a flexible calibrator would look perfect."""
    truth = scores.encode_labels(labels)
    rows = np.random.default_rng(0).permutation(
        np.arange(len(scores))[sample_rows(scores, MAX_ROWS)]
    )
    confidence, predictions = [], []
    for fold in np.array_split(rows, FOLDS):
        rest = np.setdiff1d(rows, fold)
        fitted = deepcopy(calibrator).fit(scores[rest], truth[rest], **_take(extras, rest))
        calibrated = fitted.transform(scores[fold], **_take(extras, fold))
        confidence.append(calibrated.confidence)
        predictions.append(calibrated.predictions)
    right, given = np.asarray(truth[rows]), scores[rows]
    return {
        "After": metrics.Outcomes(np.concatenate(confidence), np.concatenate(predictions) == right),
        "Before": metrics.Outcomes(given.confidence, given.predictions == right),
    }


def _take(extras: Extras | None, rows: slice | np.ndarray) -> Extras:
    return {name: values[rows] for name, values in (extras or {}).items()}
