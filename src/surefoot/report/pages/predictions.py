"""The report of `classify` and `predict`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from surefoot.classifier.results import FitSummary, Predictions
from surefoot.io.images.decoding import UnreadableImage
from surefoot.report import thumbnails
from surefoot.report.pages import shared
from surefoot.report.pages.outlook import Outlook, class_sections, likely_range
from surefoot.report.parts import Gallery, Page, Section, Tile, data_url
from surefoot.report.words import about, count, share

TILES = 12
THUMBNAIL_SIDE = 320


def page(predictions: Predictions, fit: FitSummary | None = None) -> Page:
    """With `fit`, the page also tells how the examples fared."""
    accuracy = predictions.estimated_accuracy
    outlook = Outlook(predictions.scores, accuracy, predictions.target_accuracy, "image")
    skipped = predictions.skipped + (fit.skipped_examples if fit else [])
    facts = {"Images labelled": len(predictions), "Classes": len(predictions.classes)}
    if fit:
        facts["Examples given"] = sum(fit.examples.values())
    if predictions.unknown is not None:
        facts["Like no class"] = int(predictions.unknown.sum())
    facts["Files skipped"] = len(skipped)
    return Page(
        subject=f"{count(len(predictions), 'image')} in {predictions.root.name}",
        headline=f"{about(accuracy.value).capitalize()} of these labels should be right",
        accuracy=accuracy,
        lines=[
            f"{likely_range(accuracy)} It is an estimate, made without their true labels.",
            outlook.advice(),
            *([accuracy.evidence.reason] if accuracy.evidence else []),
        ],
        facts={caption: f"{value:,}" for caption, value in facts.items()},
        sections=[
            *class_sections(predictions.classes),
            outlook.reliability(fit.held_out if fit else ()),
            outlook.risk(),
            outlook.confusions(),
            outlook.effort(),
            *_galleries(predictions),
            *_suspects(fit),
            *shared.skipped_files(skipped),
        ],
    )


def _galleries(predictions: Predictions) -> list[Section]:
    scores = predictions.scores
    unknown = np.zeros(len(scores), bool) if predictions.unknown is None else predictions.unknown
    rising = np.argsort(scores.confidence, kind="stable")
    known = rising[~unknown[rising]]
    # No image is among both the surest and the least sure.
    unsure = known[: min(TILES, len(known) // 2)]
    sure = _in_turns(known[len(unsure) :][::-1], scores.predictions)
    groups = [
        ("The surest", "The best of each class in turn. If any is wrong, add examples.", sure),
        ("The least sure", "These are the first to check by eye.", unsure),
    ]
    if predictions.novelty is not None:
        odd = np.argsort(-predictions.novelty, kind="stable")
        text = "The oddest first. They may show something that has no class yet."
        groups.append(("Like none of the classes", text, odd[unknown[odd]]))

    def caption(row: int) -> tuple[str, str, str]:
        remark = f"{share(scores.confidence[row])} sure"
        if scores.confidence[row] < 0.9:
            remark += f", or {scores.classes[predictions.runner_up[row]]}"
        return predictions.paths[row], scores.classes[scores.predictions[row]], remark

    return [
        Section(title, text, [_gallery(predictions.root, list(map(caption, rows[:TILES])))], True)
        for title, text, rows in groups
        if len(rows)
    ]


def _in_turns(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The first row of each class, then the second of each, and so on."""
    rows = rows[np.argsort(classes[rows], kind="stable")]
    turn = np.arange(len(rows)) - np.searchsorted(classes[rows], classes[rows])
    return rows[np.argsort(turn, kind="stable")]


def _suspects(fit: FitSummary | None) -> list[Section]:
    if not fit or not fit.suspects:
        return []
    captions = [(s.path, s.label, f"looks like {s.looks_like}") for s in fit.suspects[:TILES]]
    text = f"{count(len(fit.suspects), 'example')} looked more like another class. Have a look."
    return [Section("Examples that may be mislabelled", text, [_gallery(Path(), captions)], True)]


def _gallery(root: Path, captions: Sequence[tuple[str, str, str]]) -> Gallery:
    def tile(caption: tuple[str, str, str]) -> Tile:
        name, label, remark = caption
        try:
            source = data_url("image/jpeg", thumbnails.jpeg(root / name, THUMBNAIL_SIDE))
        except UnreadableImage:
            source = None
        # A report is passed on, and the way to someone's home folder is not part of it.
        shown = "/".join(Path(name).parts[-2:]) if Path(name).is_absolute() else name
        return Tile(source, shown, label, remark)

    with ThreadPoolExecutor(4) as pool:
        return Gallery(list(pool.map(tile, captions)))
