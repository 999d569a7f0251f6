"""From a model and images to scores, in memory that does not grow with the features."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from surefoot._utils.chunks import row_slices
from surefoot.classifier.image_set import Batch, ImageSet
from surefoot.classifier.labelled import settle
from surefoot.classifier.model import Model
from surefoot.encode.cache import cache_folder
from surefoot.encode.encoder import Encoder
from surefoot.scores import Scores

SAMPLE = 5000  # images whose features the estimate and the choice of questions look at
CASCADE_SAMPLE = 1000  # fewer, since each of them needs the full pass
MAX_CELLS_IN_MEMORY = 2**24  # a million images by a thousand classes would take 4 GB

# Takes some rows of the image set, and their final scores.
OnScores = Callable[[np.ndarray, Scores], None]


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's answers for the n readable images of a set.

    Attributes:
        rows: (n,) their rows in `images`, rising.
        labelled: (n,) whether the answer is the user's own label.
    """

    scorer: "Scorer"
    images: ImageSet
    rows: np.ndarray
    digests: list[bytes]
    scores: Scores
    novelty: np.ndarray | None
    labelled: np.ndarray

    @cached_property
    def sample(self) -> Batch:
        """A random sample of the images that the user has not labelled, with all their views."""
        order = self.images.order
        rows = order[np.isin(order, self.rows[~self.labelled])][: self.scorer.sample_size]
        return self.images.read(self.scorer.encoder, rows)

    def positions(self, batch: Batch) -> np.ndarray:
        """Where the images of a batch lie among the n."""
        return np.searchsorted(self.rows, batch.rows)


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model with its encoders, which stay loaded. Threads may share it."""

    model: Model
    encoder: Encoder
    first_encoder: Encoder | None = None

    @classmethod
    def of(cls, model: Model, precision: str, ray: str | None) -> "Scorer":
        """Under "auto", the model runs in the precision of its fit."""
        # fp16 needs a GPU, so there "auto" stands: fp16 if there is one, and otherwise int8.
        if precision == "auto" and model.origin.get("precision") in ("int8", "mixed", "fp32"):
            precision = model.origin["precision"]
        encoder_of = partial(Encoder, precision=precision, ray=ray)
        first = encoder_of([model.cascade.tower]) if model.cascade else None
        return cls(model, encoder_of(model.towers), first)

    @property
    def sample_size(self) -> int:
        """At most the sample of the fit, so that `classify` encodes nothing for the estimate."""
        cascade = self.model.cascade
        return min(CASCADE_SAMPLE, len(cascade.learned_from)) if cascade else SAMPLE

    def score(
        self,
        images: ImageSet,
        known: Mapping[int, int] | None = None,
        on_scores: OnScores | None = None,
    ) -> Scored:
        """Score every readable image.

        Args:
            known: By row, the columns of labels that the user gave beside the model's examples.
        """
        model, answers = self.model, _Answers(self.model, len(images), known or {}, on_scores)
        if model.cascade and self.first_encoder:
            for batch in images.batches(self.first_encoder, images.order, images.order[:0]):
                logits, novelty, sure = model.cascade.answer(batch.views, batch.digests)
                if sure.any():
                    answers.add(batch.take(sure), logits[sure], novelty[sure])
        hold = images.order[: self.sample_size]
        for batch in images.batches(self.encoder, answers.waiting(), hold):
            answers.add(batch, *model.answer(batch.views))
        return answers.finished(self, images)


class _Answers:
    """Gathers answers that come in any order."""

    def __init__(
        self, model: Model, count: int, known: Mapping[int, int], on_scores: OnScores | None
    ) -> None:
        self._model, self._on_scores = model, on_scores
        self._logits = _empty_matrix(count, len(model.classes))
        self._novelty, self._digests = np.zeros(count), [b""] * count
        self._columns, self._done = np.full(count, -1), np.zeros(count, bool)
        self._columns[list(known)] = list(known.values())

    def add(self, batch: Batch, logits: np.ndarray, novelty: np.ndarray) -> None:
        rows, logits, labelled = batch.rows, np.array(logits, np.float32), self._model.labelled
        for row, digest in zip(rows.tolist(), batch.digests, strict=True):
            self._digests[row] = digest
            if digest in labelled and self._columns[row] < 0:
                self._columns[row] = labelled[digest]
        settle(logits, self._columns[rows])
        self._logits[rows], self._done[rows] = logits, True
        self._novelty[rows] = np.where(self._columns[rows] < 0, novelty, 0)
        if self._on_scores:
            self._on_scores(rows, Scores.from_logits(logits, self._model.classes))

    def waiting(self) -> np.ndarray:
        return np.flatnonzero(~self._done)

    def finished(self, scorer: Scorer, images: ImageSet) -> Scored:
        rows, model = np.flatnonzero(self._done), self._model
        if len(rows) < len(images):
            images.check_readable()
            for run in row_slices(len(rows), len(model.classes)):
                self._logits[run] = self._logits[rows[run]]
        return Scored(
            scorer,
            images,
            rows,
            [self._digests[row] for row in rows.tolist()],
            Scores.from_logits(self._logits[: len(rows)], model.classes),
            self._novelty[rows] if model.novelty else None,
            self._columns[rows] >= 0,
        )


def _empty_matrix(rows: int, columns: int) -> np.ndarray:
    if rows * columns <= MAX_CELLS_IN_MEMORY:
        return np.empty((rows, columns), np.float32)
    with tempfile.TemporaryFile(dir=cache_folder()) as spool:
        # Written out now: on a full disk, a write to a sparse mapping would kill the process.
        for run in row_slices(rows, columns):
            spool.write(bytes(4 * columns * (run.stop - run.start)))
        spool.flush()
        return np.memmap(spool, np.float32, "r+", shape=(rows, columns))
