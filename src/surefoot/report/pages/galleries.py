"""The pictures in the report of `classify` and `predict`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.classifier.examples import shown_path
from surefoot.classifier.results import FitSummary, Predictions
from surefoot.errors import InputError
from surefoot.estimate import ClassOutlook
from surefoot.io.images.decoding import UnreadableImage
from surefoot.report import thumbnails
from surefoot.report.parts import MAX_ROWS, Gallery, Section, Tile, data_url
from surefoot.report.words import count, number_within, share, share_within

TILES = 12
# By the most classes that each suits: pictures of a class, of its confusions, and their pixels.
LAYOUTS = {30: (3, 3, 480), 120: (2, 1, 288), MAX_ROWS: (1, 0, 160)}


@dataclass(frozen=True)
class Picture:
    """A tile whose image is yet to be read from `source`."""

    source: Any
    name: str
    label: str
    remark: str
    seconds: float = 0.0


def sections(predictions: Predictions, fit: FitSummary | None) -> list[Section]:
    """The images to look at first, then each class with its confusions."""
    scores = predictions.scores
    largest = sorted(enumerate(predictions.classes), key=lambda pair: -pair[1].predicted)[:MAX_ROWS]
    own, confused, side = next(layout for limit, layout in LAYOUTS.items() if len(largest) <= limit)
    nobody = np.zeros(len(scores), bool)
    unknown = nobody if predictions.unknown is None else predictions.unknown
    labelled = nobody if predictions.labelled is None else predictions.labelled
    falling = np.argsort(-scores.confidence, kind="stable")

    def picture(row: int, label: str | None = None) -> Picture:
        name, given = predictions.paths[row], scores.classes[scores.predictions[row]]
        remark = "your label" if labelled[row] else f"{share(scores.confidence[row])} sure"
        if label:
            remark += f" of {given}"
        elif scores.confidence[row] < 0.9:
            remark += f", or {scores.classes[predictions.runner_up[row]]}"
        source = predictions.in_memory.get(name, predictions.root / name)
        seconds = np.nan_to_num(predictions.frames["video_time"][row]) if predictions.frames else 0
        return Picture(source, name, label or given, remark, float(seconds))

    def one_a_burst(rows: np.ndarray) -> np.ndarray:
        if not predictions.frames:
            return rows
        return rows[np.sort(np.unique(predictions.frames["burst"][rows], return_index=True)[1])]

    def of_class(column: int, outlook: ClassOutlook) -> Gallery:
        rows = falling[scores.predictions[falling] == column]
        if not labelled[rows].all():  # the user's own labels show nothing of the classifier
            rows = rows[~labelled[rows]]
        rows, doubtful = one_a_burst(rows), []
        for other in outlook.confusions[: min(confused, max(len(rows) - 1, 0))]:
            chances = scores[rows].log_probability_of(
                np.full(len(rows), scores.classes.index(other.name))
            )
            doubtful.append(picture(rows[chances.argmax()], f"May be {other.name}"))
            rows = np.delete(rows, chances.argmax())
        ranks = np.unique(
            np.linspace(0, 0.75 * (len(rows) - 1), min(own, len(rows))).round().astype(int)
        )
        return _gallery(
            [*map(picture, rows[ranks]), *doubtful], side, outlook.name, _summary(outlook)
        )

    unsure = one_a_burst(falling[~(unknown | labelled)[falling]][::-1])
    groups = [
        (
            "The least sure",
            "These are the first to check by eye.",
            list(map(picture, unsure[:TILES])),
        )
    ]
    if predictions.novelty is not None:
        odd = np.argsort(-predictions.novelty, kind="stable")
        text = (
            f"{count(int(unknown.sum()), 'image')}, marked in the column “unknown”; the oddest "
            "first. They may show something that has no class yet."
        )
        groups.append(
            (
                "Like none of the classes",
                text,
                list(map(picture, one_a_burst(odd[unknown[odd]])[:TILES])),
            )
        )
    if fit:
        text = f"{count(len(fit.suspects), 'example')} looked more like another class. Have a look."
        suspects = [
            Picture(s.file, s.path, s.label, f"looks like {s.looks_like}") for s in fit.suspects
        ]
        groups.append(("Examples that may be mislabelled", text, suspects[:TILES]))
    with ThreadPoolExecutor(4) as pool:
        predictions.runner_up  # noqa: B018 (worked out once, before the threads ask for it)
        by_class = list(pool.map(lambda pair: of_class(*pair), largest))
        firsts = pool.map(lambda group: _gallery(group[2], side), groups)
    text = (
        "From the surest image down, then those most likely to be another class. Click a picture "
        "to enlarge it. In brackets: 90% intervals."
    )
    return [
        Section("Each class", text, by_class, wide=True),
        *(
            Section(title, text, [gallery], wide=True)
            for (title, text, _), gallery in zip(groups, firsts, strict=True)
            if gallery.tiles
        ),
    ]


def _summary(one: ClassOutlook) -> str:
    text = f"{count(one.predicted, 'image')}; est. count {number_within(one.count_interval)}"
    if one.predicted:
        text += f", precision {share_within(one.precision_interval)}"
    mixed = ", ".join(f"{other.name} (about {other.count:,.0f})" for other in one.confusions)
    return f"{text}. Some may really be {mixed}." if mixed else f"{text}."


def _gallery(pictures: Sequence[Picture], side: int, title: str = "", text: str = "") -> Gallery:
    def tile(picture: Picture) -> Tile:
        try:
            source = data_url("image/jpeg", thumbnails.jpeg(picture.source, side, picture.seconds))
        except (UnreadableImage, InputError):
            source = None
        name = shown_path(picture.name) if Path(picture.name).is_absolute() else picture.name
        return Tile(source, name, picture.label, picture.remark)

    return Gallery(list(map(tile, pictures)), title, text)
