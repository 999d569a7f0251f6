"""From a model and images to predictions, in memory that does not grow with the features."""

import tempfile

import numpy as np

from surefoot import estimate, progress
from surefoot.adapt.novelty import THRESHOLD
from surefoot.adapt.selection import MOST_CANDIDATES, choose_to_label
from surefoot.adapt.task import Views
from surefoot.classifier import material
from surefoot.classifier.model import Model
from surefoot.classifier.results import Predictions
from surefoot.encode.cache import cache_folder
from surefoot.encode.encoder import Encoder
from surefoot.estimate import outlook
from surefoot.io.folders import Listing
from surefoot.scores import Scores

IMAGES_AT_ONCE = 1024
ESTIMATED_FROM = 5000  # images, whose mean confidence is within about 0.4 point of the whole's
SUGGESTIONS_PER_CLASS = 4


def predict(
    model: Model, encoder: Encoder, listing: Listing, target_accuracy: float | None
) -> Predictions:
    """Score every readable image, and estimate how right the answers are."""
    encoding, skipped = material.encode_listing(encoder, listing)
    scores, runner_up, novelty = _score(model, encoder, encoding.digests)

    sample = material.sample_rows(len(scores), ESTIMATED_FROM)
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
        encoded=encoding.encoded,
        origin=model.origin,
    )


def _score(
    model: Model, encoder: Encoder, digests: list[bytes]
) -> tuple[Scores, np.ndarray, np.ndarray | None]:
    runner_up, novelty = [], []
    # Logits go to disk as they come, since a million images by a thousand classes is 4 GB.
    with (
        tempfile.TemporaryFile(dir=cache_folder()) as spool,
        progress.task("Classifying", len(digests)) as advance,
    ):
        for start in range(0, len(digests), IMAGES_AT_ONCE):
            views = encoder.read(digests[start : start + IMAGES_AT_ONCE])
            scores = model.head.predict(views)
            logits = np.array(scores.logits, np.float32, order="C")
            spool.write(logits.data)
            logits[np.arange(len(logits)), logits.argmax(axis=1)] = -np.inf
            runner_up.append(logits.argmax(axis=1))
            if model.novelty:
                novelty.append(model.novelty.score(views))
            advance(len(logits))
        spool.flush()
        mapped = np.memmap(spool, np.float32, "r", shape=(len(digests), len(model.classes)))
    return (
        Scores.from_logits(mapped, model.classes),
        np.concatenate(runner_up),
        np.concatenate(novelty) if novelty else None,
    )


def _worth_labelling(model: Model, scores: Scores, views: Views) -> np.ndarray:
    count = SUGGESTIONS_PER_CLASS * scores.n_classes
    if model.novelty is None:
        return np.argsort(scores.confidence, kind="stable")[:count]
    rows = material.sample_rows(len(scores), MOST_CANDIDATES)
    images = model.novelty.space.project({view: features[rows] for view, features in views.items()})
    return rows[choose_to_label(images, model.novelty.examples, scores[rows], count)]
