"""The steps of the main job on one listing of cards, which is surveyed once for all of them."""

import os
from collections.abc import Generator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from surefoot import progress
from surefoot.classifier.camera_traps.fitting import encoder_for, fit_on_cards
from surefoot.classifier.camera_traps.predicting import predict_on_cards
from surefoot.classifier.results import FitSummary, Predictions
from surefoot.classifier.scoring import Scorer
from surefoot.classifier.settings import Settings
from surefoot.io.images.boxes import Boxes
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import Listing
from surefoot.traps.cards import Cards

STRETCH = 64  # files that `encode_in_stretches` takes at once


class CardsJob:
    """Fits and predicts on cards.

    Args:
        examples: Their files count, too, in finding where the paths in `boxes` start.
    """

    def __init__(
        self, listing: Listing, boxes: str | os.PathLike[str] | None, examples: Examples
    ) -> None:
        searched = listing if listing.names else Listing(Path.cwd(), examples.paths, [])
        self._boxes_path = None if boxes is None else str(Path(boxes).absolute())
        self._boxes = None if boxes is None else Boxes.read(boxes, searched)
        self._cards, self._examples = Cards.read(listing, self._boxes), examples
        self._encoded = 0

    def fit(self, settings: Settings, named: tuple[str, ...]) -> tuple[Scorer, FitSummary]:
        scorer, summary = fit_on_cards(settings, self._examples, named, self._cards, self._boxes)
        self._encoded = summary.encoded
        return scorer, summary

    def predict(self, scorer: Scorer, known: Mapping[str, str]) -> Predictions:
        made = predict_on_cards(scorer, self._cards, known)
        origin = made.origin | {"boxes": self._boxes_path}
        return replace(made, origin=origin, encoded=made.encoded + self._encoded)


def encode_in_stretches(settings: Settings, listing: Listing) -> Generator[list[str], None, None]:
    """Put crops in the cache, for runs of neighbouring files from all over the cards."""
    encoder, rows = None, range(len(listing.names))
    for start in np.random.default_rng(0).permutation(rows[::STRETCH]).tolist():
        stretch = listing.take(rows[start : start + STRETCH])
        with progress.listening(progress.silent):
            cards = Cards.read(stretch, None)
            crops = [cards.crop(place) for place in cards.key_frames()]
            encoder = encoder or encoder_for(settings, crops)
            encoder.encode(crops)
        yield [name for row, name in enumerate(stretch.names) if row not in cards.survey.failures]
