"""From a model and images to predictions, in memory that does not grow with the features."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from surefoot import estimate
from surefoot._utils.chunks import sampled_rows
from surefoot.adapt.task import Views
from surefoot.classifier import inputs
from surefoot.classifier.model import Model
from surefoot.classifier.results import DECIMALS, Predictions
from surefoot.encode.cache import cache_folder
from surefoot.encode.encoder import Encoder, Encoding
from surefoot.estimate import outlook
from surefoot.io.images.folders import Listing, Skipped
from surefoot.io.store.runs import as_text
from surefoot.openset.novelty import THRESHOLD
from surefoot.openset.selection import MAX_CANDIDATES, choose_to_label
from surefoot.scores import Scores

IMAGES_AT_ONCE = 1024
ESTIMATED_FROM = 5000  # images, whose mean confidence is within about 0.4 point of the whole's
SUGGESTIONS_PER_CLASS = 4

# Takes the columns path, label and confidence of some images.
OnRows = Callable[[dict[str, list[Any]]], None]


def predict(
    model: Model,
    encoder: Encoder,
    listing: Listing,
    target_accuracy: float | None,
    on_rows: OnRows | None,
) -> Predictions:
    """Score every readable image, and estimate how right the answers are."""
    encoding, skipped, scores, runner_up, novelty = _score(model, encoder, listing, on_rows)

    sample = sampled_rows(len(scores), ESTIMATED_FROM)
    views = encoder.read([encoding.digests[row] for row in sample])
    accuracy = model.head.accuracy(scores[sample], views)
    return Predictions(
        root=listing.root,
        paths=[listing.names[row] for row in encoding.rows],
        scores=scores,
        runner_up=runner_up,
        novelty=novelty,
        unknown=None if novelty is None else novelty > THRESHOLD,
        target_accuracy=target_accuracy,
        label_next=sample[_worth_labelling(model, scores[sample], views)],
        estimated_accuracy=accuracy,
        nuclear_norm=estimate.nuclear_norm(scores),
        classes=outlook.class_outlooks(scores, accuracy.value),
        skipped=skipped,
        encoded=len(encoder.fresh),
        origin=model.origin,
    )


def _score(
    model: Model, encoder: Encoder, listing: Listing, on_rows: OnRows | None
) -> tuple[Encoding, list[Skipped], Scores, np.ndarray, np.ndarray | None]:
    whole, runner_up, novelty = Encoding([], [], {}), [], []
    # Logits go to disk as they come, since a million images by a thousand classes is 4 GB.
    with (
        closing(encoder.stream(listing.paths, IMAGES_AT_ONCE)) as runs,
        tempfile.TemporaryFile(dir=cache_folder()) as spool,
    ):
        for run in runs:
            whole.extend(run)
            if not run.rows:
                continue
            views = encoder.read(run.digests)
            scores = model.head.predict(views)
            if on_rows:
                on_rows(_answers([listing.names[row] for row in run.rows], scores))
            logits = np.array(scores.logits, np.float32, order="C")
            spool.write(logits.data)
            logits[np.arange(len(logits)), logits.argmax(axis=1)] = -np.inf
            runner_up.append(logits.argmax(axis=1))
            if model.novelty:
                novelty.append(model.novelty.score(views))
        skipped = inputs.left_out(listing, whole.failures)
        spool.flush()
        mapped = np.memmap(spool, np.float32, "r", shape=(len(whole.rows), len(model.classes)))
    return (
        whole,
        skipped,
        Scores.from_logits(mapped, model.classes),
        np.concatenate(runner_up),
        np.concatenate(novelty) if novelty else None,
    )


def _answers(paths: list[str], scores: Scores) -> dict[str, list[Any]]:
    return {
        "path": [as_text(path) for path in paths],
        "label": [scores.classes[column] for column in scores.predictions.tolist()],
        "confidence": scores.confidence.astype(float).round(DECIMALS).tolist(),
    }


def _worth_labelling(model: Model, scores: Scores, views: Views) -> np.ndarray:
    count = SUGGESTIONS_PER_CLASS * scores.n_classes
    if model.novelty is None:
        return np.argsort(scores.confidence, kind="stable")[:count]
    rows = sampled_rows(len(scores), MAX_CANDIDATES)
    images = model.novelty.space.project({view: features[rows] for view, features in views.items()})
    return rows[choose_to_label(images, model.novelty.examples, scores[rows], count)]
