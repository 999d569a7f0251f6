"""The report of `classify` and `predict`."""

import os
import shlex

from surefoot.classifier.examples import shown_path
from surefoot.classifier.results import FitSummary, Predictions
from surefoot.estimate import Outlook
from surefoot.estimate.effort import Effort, efforts
from surefoot.report import sentences
from surefoot.report.pages import galleries, outlook, shared, survey
from surefoot.report.parts import Page
from surefoot.report.words import about, count, share, span


def page(
    predictions: Predictions,
    fit: FitSummary | None = None,
    output: str | os.PathLike[str] | None = None,
) -> Page:
    """With `fit`, the page also tells how the examples fared. `output` is the table's file."""
    accuracy, classes = predictions.estimated_accuracy, predictions.classes
    seen = Outlook.of(predictions.scores, accuracy, predictions.labelled)
    effort = efforts(seen, predictions.confidence, predictions.target_accuracy)
    skipped = predictions.skipped + (fit.skipped_examples if fit else [])
    figures = {"Images": len(predictions), "Classes": len(classes)}
    if fit:
        figures["Examples given"] = sum(fit.examples.values())
    for caption, mask in (
        ("Labelled by you", None if seen.unlabelled.all() else predictions.labelled),
        ("Marked to check", predictions.check),
        ("Like no class", predictions.unknown),
    ):
        if mask is not None:
            figures[caption] = int(mask.sum())
    if skipped:
        figures["Files skipped"] = len(skipped)
    lines = [" ".join([outlook.likely_range(accuracy), *sentences.reason(accuracy)])]
    sections = [
        *survey.sections(predictions),
        outlook.class_counts(classes),
        outlook.confusions(classes),
    ]
    sections += [*galleries.sections(predictions, fit), outlook.class_table(classes)]
    if seen.unlabelled.any():
        lines += _what_to_check(predictions, effort[0], output)
        sections += [
            outlook.reliability(seen, fit.held_out if fit else ()),
            outlook.effort(seen, effort),
        ]
    if (missed := predictions.missed) and missed.high:
        background = predictions.origin.get("background")
        lines.append(
            f"Of all that is not {background}, {about(missed.value)} is lost among the "
            f"{background} images that are not marked to check ({span(missed.low, missed.high)})."
        )
    return Page(
        subject=f"{count(len(predictions), 'image')} in {predictions.root.name}",
        headline=f"{about(accuracy.value).capitalize()} of these labels should be right",
        accuracy=accuracy,
        alerts=sentences.unchecked(accuracy),
        lines=lines,
        figures={caption: f"{value:,}" for caption, value in figures.items()},
        sections=[*sections, *shared.skipped_files(skipped)],
    )


def _what_to_check(
    predictions: Predictions, effort: Effort, output: str | os.PathLike[str] | None
) -> list[str]:
    table = shown_path(os.path.abspath(output)) if output else "the table"  # noqa: PTH100
    if (check := predictions.check) is None:
        lines = [sentences.to_check(effort, "image")]
        if effort.rows:
            lines.append(
                f"To find them, sort {table} by its column “confidence”, or add --target-accuracy "
                f"{effort.target:g}, which marks them in the column “check”."
            )
    else:
        # Under a target recall, the column also marks background images that are sure enough.
        alone = predictions.target_accuracy and effort.rows == check.sum()
        lines = [sentences.to_check(effort, "image")] if alone else []
        lines.append(
            f"The column “check” of {table} marks {count(int(check.sum()), 'image')} "
            f"({share(check.mean())}) to check by eye."
        )
    if output:
        typed = table if table.startswith("~") else shlex.quote(table)
        lines[-1] += f" To go through them and refit, run: surefoot review {typed}"
    return lines
