"""The steps of the main job on one listing, whose images are read once for all of them."""

from collections.abc import Callable, Generator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from surefoot import progress
from surefoot.classifier import assessment
from surefoot.classifier.fitting import checked_encoder, fit_model
from surefoot.classifier.image_set import ImageSet
from surefoot.classifier.labelled import known_columns
from surefoot.classifier.results import FitSummary, Predictions, answer_columns
from surefoot.classifier.scoring import Scorer
from surefoot.classifier.settings import Settings
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import Listing
from surefoot.scores import Scores

ENCODED_AT_ONCE = 32  # by `encode_in_order`, which tells of each such run

# Takes the columns path, label and confidence of some images.
OnRows = Callable[[dict[str, list[Any]]], None]


class FolderJob:
    """Fits and predicts on images that each stand alone.

    Args:
        cached: Whether their features go into the cache on disk.
    """

    def __init__(
        self,
        listing: Listing,
        examples: Examples,
        on_rows: OnRows | None = None,
        *,
        cached: bool = True,
    ) -> None:
        self._listing, self._examples, self._on_rows = listing, examples, on_rows
        self._images = ImageSet(listing.names, listing.sources, cached=cached)
        self._example_images = ImageSet(examples.paths, examples.sources)

    def fit(self, settings: Settings, named: tuple[str, ...]) -> tuple[Scorer, FitSummary]:
        """Fit with the listing as the pool."""
        return fit_model(settings, self._examples, named, self._example_images, self._images)

    def predict(self, scorer: Scorer, known: Mapping[str, str]) -> Predictions:
        """Label every readable image. `known` has labels, by name, that the user gave."""
        listing, images = self._listing, self._images
        columns = known_columns(known, listing, scorer.model.classes)
        scored = scorer.score(images, columns, self._tell)
        return Predictions(
            root=listing.root,
            paths=self._names(scored.rows),
            scores=scored.scores,
            estimate=cache(partial(assessment.estimate_accuracy, scored)),
            suggest=cache(partial(assessment.worth_labelling, scored)),
            novelty=scored.novelty,
            labelled=scored.labelled,
            digests=scored.digests,
            in_memory=listing.in_memory,
            skipped=listing.skipped + images.unreadable(),
            encoded=len(images.fresh | self._example_images.fresh),
            origin=scorer.model.origin,
        )

    def _tell(self, rows: np.ndarray, scores: Scores) -> None:
        if self._on_rows:
            self._on_rows(answer_columns(self._names(rows), scores))

    def _names(self, rows: np.ndarray) -> list[str]:
        return [self._listing.names[row] for row in rows.tolist()]


def encode_in_order(settings: Settings, listing: Listing) -> Generator[list[str], None, None]:
    """Put images in the cache, in the order in which a fit samples them."""
    images = ImageSet(listing.names, listing.sources)
    encoder = checked_encoder(settings, ImageSet([], []), images, ENCODED_AT_ONCE)
    for start in range(0, len(images), ENCODED_AT_ONCE):
        rows = images.order[start : start + ENCODED_AT_ONCE]
        with progress.listening(progress.silent):
            done = encoder.encode(images.pictures(rows))
        yield [listing.names[row] for row in rows[done.rows]]
