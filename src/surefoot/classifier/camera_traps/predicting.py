"""A row for every file on the cards, from a few crops of each burst."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from surefoot.classifier import assessment
from surefoot.classifier.camera_traps.accuracy import estimate_accuracy
from surefoot.classifier.camera_traps.sightings import Sightings
from surefoot.classifier.camera_traps.viewer import Crops, Viewer
from surefoot.classifier.labelled import known_columns, settle
from surefoot.classifier.results import Predictions
from surefoot.classifier.scoring import Scored, Scorer
from surefoot.errors import InputError
from surefoot.io.images.boxes import ANIMAL, kind_of
from surefoot.io.paths import Skipped
from surefoot.scores import Scores
from surefoot.traps.cards import Cards

SMALLEST_CHANCE = 1e-12


def predict_on_cards(scorer: Scorer, cards: Cards, known: Mapping[str, str]) -> Predictions:
    """Label every readable file. `known` has labels, by name, that the user gave."""
    model, listing, survey = scorer.model, cards.listing, cards.survey
    assert model.text
    name = model.origin["background"]
    classes, background = model.classes, model.classes.index(name)
    viewer = Viewer(scorer.encoder, model.text, [other for other in classes if other != name])
    crops = viewer.look(cards, cards.key_frames())
    scored = scorer.score(crops.images(cards)) if len(crops.frames) else None

    classes, kind_columns = _with_kinds(classes, cards.kinds)
    told = np.array([model.labelled.get(file.digest, -1) for file in survey.files])
    for row, column in known_columns(known, listing, classes).items():
        told[row] = column
    chances = np.zeros((len(crops.frames), len(classes)))
    if scored:
        chances[:, : len(model.classes)] = scored.scores.probabilities
        # What the detector took for an animal is not a person or a vehicle.
        tame = [column for column, one in enumerate(classes) if kind_of(one) != ANIMAL]
        chances[np.ix_(~np.isnan(cards.detected[crops.frames]), tame)] = 0
    files = cards.frames["file"]
    taught = name in model.origin["examples"]["label"]
    seen = Sightings.of(cards, crops, chances, told[files], background, taught_background=taught)

    frames = _frame_of_each_file(cards, seen.present + seen.key)
    rows, bursts = files[frames], cards.bursts[frames]
    logits = np.log(_chances(seen, frames, bursts, kind_columns[frames], background))
    settle(logits, told[rows])
    scores = Scores.from_logits(logits, classes)
    empty, labelled = scores.predictions == background, told[rows] >= 0
    columns = _columns(cards, crops, frames, seen.key[frames], empty)
    if scored:
        # Crops of scenery, or of a burst with an answer, say nothing of the head's accuracy.
        idle = (cards.highest(seen.present) < 0.5) | seen.answered
        scored = replace(scored, labelled=idle[cards.bursts[crops.frames]])
    return Predictions(
        root=listing.root,
        paths=[listing.names[row] for row in rows.tolist()],
        scores=scores,
        estimate=cache(
            partial(estimate_accuracy, scores, background, labelled, bursts, seen.answered, scored)
        ),
        suggest=cache(
            partial(_worth_labelling, scored, cards.bursts[crops.frames], bursts, columns)
        ),
        novelty=_novelty(cards, crops, scored, bursts, empty | labelled | seen.answered[bursts]),
        labelled=labelled,
        digests=[survey.files[row].digest for row in rows.tolist()],
        frames=columns,
        skipped=listing.skipped
        + [Skipped(listing.names[row], why) for row, why in sorted(survey.failures.items())],
        encoded=len(viewer.fresh),
        origin=model.origin,
    )


def _with_kinds(classes: tuple[str, ...], kinds: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The classes, with one for each other kind of detection. Each frame's column there, or -1."""
    columns = np.full(len(kinds), -1)
    for kind in sorted(set(kinds) - {ANIMAL}):
        if kind not in map(kind_of, classes):
            classes = (*classes, kind)
        columns[kinds == kind] = [kind_of(name) for name in classes].index(kind)
    return classes, columns


def _frame_of_each_file(cards: Cards, merit: np.ndarray) -> np.ndarray:
    """In the order of the listing. A clip is as its best frame."""
    files, failures = cards.frames["file"], cards.survey.failures
    order = np.lexsort((-merit, files))
    frames = order[np.unique(files[order], return_index=True)[1]]
    frames = frames[~np.isin(files[frames], list(failures))]
    if not len(frames):
        raise InputError(f"No image can be read. {cards.listing.names[0]}: {failures[0]}.")
    return frames


def _chances(
    seen: Sightings, frames: np.ndarray, bursts: np.ndarray, kinds: np.ndarray, background: int
) -> np.ndarray:
    chances = seen.species.astype(np.float32)[bursts]
    (tame,) = np.nonzero(kinds >= 0)
    chances[tame] = 0
    chances[tame, kinds[tame]] = 1
    chances *= seen.present[frames, None]
    chances[:, background] = 1 - seen.present[frames]
    return chances.clip(SMALLEST_CHANCE, out=chances)


def _columns(
    cards: Cards, crops: Crops, frames: np.ndarray, key: np.ndarray, empty: np.ndarray
) -> dict[str, np.ndarray]:
    """What a run records of each file's place on the cards."""
    records = cards.frames.copy()
    records["box"][crops.frames] = crops.boxes
    records, bursts = records[frames], cards.bursts[frames]
    order = np.lexsort((~key, bursts))  # another frame stands in for one that has failed
    key = np.isin(np.arange(len(frames)), order[np.unique(bursts[order], return_index=True)[1]])
    records["box"][(empty & ~key) | (records["box"][:, 2:] == 1).all(axis=1)] = np.nan
    return {
        "camera": np.array(cards.survey.cameras)[records["file"]],
        "burst": bursts + 1,
        "capture_time": cards.survey.times[records["file"]],
        "box": records["box"],
        "video_time": records["seconds"],
        "key_frame": key,
    }


def _novelty(
    cards: Cards, crops: Crops, scored: Scored | None, bursts: np.ndarray, settled: np.ndarray
) -> np.ndarray | None:
    """A burst is as novel as its most familiar crop."""
    if scored is None or scored.novelty is None:
        return None
    familiarity = np.full(len(cards.frames), np.nan)
    familiarity[crops.frames] = -scored.novelty
    return np.where(settled, 0, np.nan_to_num(-cards.highest(familiarity))[bursts])


def _worth_labelling(
    scored: Scored | None,
    crop_bursts: np.ndarray,
    bursts: np.ndarray,
    columns: Mapping[str, np.ndarray],
) -> np.ndarray:
    """The key frames of the bursts whose crops are most worth labelling."""
    (keys,) = np.nonzero(columns["key_frame"])
    key_of = dict(zip(bursts[keys].tolist(), keys.tolist(), strict=True))
    chosen = crop_bursts[assessment.worth_labelling(scored)].tolist() if scored else []
    return np.array([key_of[burst] for burst in dict.fromkeys(chosen) if burst in key_of], np.int64)
