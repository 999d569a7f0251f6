"""The report of `classify` and `predict`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from surefoot.classifier.results import FitSummary, Predictions
from surefoot.estimate.outlook import chances_right
from surefoot.io.images import UnreadableImage
from surefoot.report import plots, thumbnails
from surefoot.report.pages import shared
from surefoot.report.parts import Gallery, Page, Plot, Section, Table, Tile, data_url
from surefoot.report.words import about, count, share, span

TARGETS = (0.9, 0.95, 0.99)
USUAL_TARGET = 0.95
TILES = 12
THUMBNAIL_SIDE = 320


def page(predictions: Predictions, fit: FitSummary | None = None) -> Page:
    """With `fit`, the page also tells how the examples fared."""
    accuracy, target = predictions.estimated_accuracy, predictions.target_accuracy or USUAL_TARGET
    to_check = {one: predictions.to_check(one) for one in sorted({*TARGETS, target})}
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
            f"The true figure most likely lies within {span(accuracy.low, accuracy.high)} "
            "(a 90% interval). It is an estimate: nobody has checked these images yet.",
            _advice(target, to_check[target]),
        ],
        facts={caption: f"{value:,}" for caption, value in facts.items()},
        sections=[
            *_classes(predictions),
            _reliability(predictions, fit),
            _risk(predictions, target),
            _confusions(predictions),
            _effort(predictions, to_check),
            *_galleries(predictions),
            *_suspects(fit),
            *shared.skipped_files(skipped),
        ],
    )


def _advice(target: float, check: np.ndarray) -> str:
    goal, number = f"{100 * target:g}%", int(check.sum())
    if not number:
        return f"To reach {goal}, you should not need to check any images."
    if check.all():
        return (
            f"To reach {goal}, check all {count(number, 'image')} by eye, or first teach the "
            "classifier more examples with “surefoot review”."
        )
    return (
        f"To reach {goal}, check the {count(number, 'least sure image')} by eye "
        f"({share(check.mean())} of them). The others should then be at least {goal} right."
    )


def _classes(predictions: Predictions) -> list[Section]:
    classes = sorted(predictions.classes, key=lambda c: -c.predicted)
    largest = f" These are the {plots.MOST_BARS} largest." * (len(classes) > plots.MOST_BARS)
    rows = (
        [
            c.name,
            f"{c.predicted:,}",
            f"{c.estimated_count:,.0f}",
            *map(share, (c.precision, c.recall)),
        ]
        for c in classes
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


def _reliability(predictions: Predictions, fit: FitSummary | None) -> Section:
    measured = fit.held_out if fit else ()
    text = (
        "On the dashed line, answers that are 80% sure are right 80% of the time. The green "
        "curve and its band follow from the estimate above, and are not a measurement."
    )
    if measured:
        text += " The dots are measured, by hiding examples and asking for their class."
    data = (predictions.confidence, predictions.estimated_accuracy, measured)
    plot = Plot.of("The reliability diagram", plots.expected_reliability, *data)
    return Section(shared.RELIABILITY_TITLE, text, [plot])


def _risk(predictions: Predictions, target: float) -> Section:
    data = (predictions.confidence, predictions.estimated_accuracy, target)
    return Section(
        shared.RISK_TITLE,
        "Mistakes gather among the least sure answers, so the fewer you keep, the fewer of them "
        "are wrong. The curve is an estimate, and the band shows how far off it may be.",
        [Plot.of("The risk-coverage curve", plots.expected_risk_coverage, *data)],
    )


def _effort(predictions: Predictions, to_check: dict[float, np.ndarray]) -> Section:
    rows = [
        [
            f"{100 * target:g}% right",
            f"{check.sum():,}",
            share(check.mean()),
            f"{predictions.confidence[check].max():.4f}" if check.any() else "–",
        ]
        for target, check in to_check.items()
    ]
    return Section(
        "How many to check by eye?",
        "Sort the table of predictions by confidence, and check from the lowest up. These "
        "numbers lean to the safe side.",
        [Table.of(["For the rest to be", "Check", "Share", "Up to confidence"], rows)],
    )


def _confusions(predictions: Predictions) -> Section:
    scores, second = predictions.scores, predictions.runner_up
    wrong = 1 - chances_right(scores.confidence, predictions.estimated_accuracy.value)
    # The runner-up takes its share of the chance that the label is wrong.
    part = np.exp(scores.log_probability_of(second)) / np.maximum(1 - scores.confidence, 1e-9)
    rows = shared.commonest_pairs(
        scores.classes, scores.predictions, second, wrong * part.clip(0, 1)
    )
    if not rows:
        return Section("Likely confusions", "No two classes are likely to have been mixed up.")
    return Section(
        "Likely confusions",
        "The classes that are hardest to tell apart. More examples of these help the most.",
        [Table.of(["Labelled as", "May really be", "Images, about"], rows, text=2)],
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
