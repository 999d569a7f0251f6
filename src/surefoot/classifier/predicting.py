"""From a model and a listing to predictions."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from surefoot.classifier import assessment
from surefoot.classifier.image_set import ImageSet
from surefoot.classifier.results import Predictions, answer_columns
from surefoot.classifier.scoring import Scorer
from surefoot.errors import InputError
from surefoot.io.images.folders import Listing
from surefoot.scores import Scores

# Takes the columns path, label and confidence of some images.
OnRows = Callable[[dict[str, list[Any]]], None]


def predict(
    scorer: Scorer,
    listing: Listing,
    images: ImageSet,
    known: Mapping[str, str],
    on_rows: OnRows | None,
) -> Predictions:
    """Label every readable image. `known` has labels, by name, that the user gave."""

    def on_scores(rows: np.ndarray, scores: Scores) -> None:
        if on_rows:
            on_rows(answer_columns([listing.names[row] for row in rows.tolist()], scores))

    columns = known_columns(known, listing, scorer.model.classes)
    scored = scorer.score(images, columns, on_scores)
    return Predictions(
        root=listing.root,
        paths=[listing.names[row] for row in scored.rows.tolist()],
        scores=scored.scores,
        estimate=cache(partial(assessment.estimate_accuracy, scored)),
        suggest=cache(partial(assessment.worth_labelling, scored)),
        novelty=scored.novelty,
        labelled=scored.labelled,
        digests=scored.digests,
        in_memory=listing.in_memory,
        skipped=listing.skipped + images.unreadable(),
        encoded=len(images.fresh),
        origin=scorer.model.origin,
    )


def known_columns(
    known: Mapping[str, str], listing: Listing, classes: tuple[str, ...]
) -> dict[int, int]:
    """By row of the listing, the column of the label that `known` gives its name."""
    if not known:
        return {}
    column = {name: index for index, name in enumerate(classes)}
    if strays := known.keys() - set(listing.names):
        raise InputError(f"{min(strays)!r} has a known label, but is not among the images.")
    if strays := set(known.values()) - column.keys():
        raise InputError(f"The known label {min(strays)!r} is not one of the classes.")
    return {row: column[known[name]] for row, name in enumerate(listing.names) if name in known}
