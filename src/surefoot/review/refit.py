"""A new classifier from a run's examples and the answers since, and the files that show it."""

from pathlib import Path
from typing import Any

from surefoot import report
from surefoot._utils.labels import match_label
from surefoot.classifier import Classifier, Predictions
from surefoot.classifier.results import FitSummary
from surefoot.classifier.settings import prior_by_name
from surefoot.encode.pictures import identify
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import Listing
from surefoot.io.tables.files import rewrite_table
from surefoot.review.answers import Answers
from surefoot.review.options import JOB_OPTIONS
from surefoot.review.sheets import path_from
from surefoot.review.source import Source

TABLE, REPORT, EXAMPLES = "predictions.csv", "report.html", "examples.csv"
MAX_TAUGHT = 2000  # more answers add little but time; the rest just keep their labels


def current_settings(source: Source, options: dict[str, Any], answers: Answers) -> dict[str, Any]:
    """The run's settings under the review's own, with today's class names."""
    settings = source.settings | options
    background = settings.get("background") or ("empty" if settings.get("camera_trap") else None)
    if background is not None:
        name = answers.renamed(background)
        settings["background"] = match_label(name, answers.classes) or name
    if prior := prior_by_name(settings, source.classes):
        merged = dict.fromkeys(map(answers.renamed, prior), 0.0)
        for name, share in prior.items():
            merged[answers.renamed(name)] += share
        settings["prior"] = merged
    return settings


def refit(
    source: Source,
    listing: Listing,
    settings: dict[str, Any],
    answers: Answers,
    groups: dict[str, str],
) -> tuple[Predictions, FitSummary]:
    """Classify `listing` with the run's settings and examples, and the answers.

    Args:
        groups: Those that the user gave some of the answers.
    """
    if settings.get("method") == "train":
        raise InputError("A trained network cannot be refitted here. Run `surefoot train` again.")
    classifier, listed = Classifier.from_origin(settings, answers.classes), set(listing.names)
    predictions = classifier.classify(
        listing,
        _examples(source, answers, groups),
        known={name: label for name, label in answers.labelled.items() if name in listed},
        **{name: settings.get(name) for name in JOB_OPTIONS},
    )
    assert classifier.summary_ is not None
    return predictions, classifier.summary_


def publish(predictions: Predictions, fit: FitSummary, folder: Path) -> Path:
    """Write the table with its sidecar, the report and the examples. Gives the table's path."""
    table = predictions.save(folder / TABLE)
    report.page(predictions, fit=fit, output=table).save(folder / REPORT)
    examples = predictions.origin["examples"]
    paths = [path_from(folder, path) for path in examples["path"]]
    columns = {"path": paths, "label": examples["label"], "group": examples["group"]}
    rewrite_table(columns, folder / EXAMPLES)
    return table


def _examples(source: Source, answers: Answers, groups: dict[str, str]) -> Examples:
    """Of the copies of one image, the newest answer stands. Questions teach more than the rest."""
    labelled, given = answers.labelled, source.examples
    by_worth = sorted(labelled, key=lambda name: answers.predictions.get(name) is not None)
    taught = set(by_worth[-MAX_TAUGHT:])
    rows = {
        path: (answers.renamed(label), group)
        for path, label, group in zip(given.paths, given.labels, given.groups, strict=True)
    }
    answered = {source.file(name): name for name in labelled}
    for file, name in answered.items():
        _, group = rows.pop(file, ("", ""))
        if name in taught:
            rows[file] = labelled[name], groups.get(name) or group
    pictures = identify(list(rows))
    newest = {picture.digest: rows[picture.name][0] for picture in pictures}
    return Examples(
        list(rows),
        [newest[p.digest] if p.digest else rows[p.name][0] for p in pictures],
        [group for _, group in rows.values()],
        answers.classes,
        unconfirmed=given.unconfirmed - answered.keys(),
    )
