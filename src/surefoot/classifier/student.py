"""The cascade's first stage: kernel ridge on cheap features, distilled from the full pass.

It learns from a random sample of the user's images. So its leave-one-out answers, which kernel
ridge gives in closed form, show how it will do on the rest, and they set all its thresholds.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from surefoot._utils.part import Part
from surefoot._utils.rows import normalise, pick, unit
from surefoot.adapt.task import Views
from surefoot.openset.novelty import THRESHOLD

RIDGE = 0.05
# A changed answer costs what the full pass's probabilities say, but at least this share of an
# error: where the full pass is unsure, it is often right more often than it thinks.
MIN_COST_OF_CHANGE = 1 / 3
CLASS_TOLERANCE = 1.5  # times the tolerance, for mean per-class recall, which is noisier
MIN_CLASS_SIZE = 5  # sampled images. With fewer, nothing shows that an answer is safe
RARE_CLASS_SIZE = 10
MAX_RARITY_WEIGHT = 4
REMOTE_SHARE = 0.01  # of the sample lies further from the rest than an answered image may
NOVEL_PER_UNKNOWN = 1.5  # images sent on for their novelty, for each that is `unknown`
IMAGES_PER_CONFIDENCE_BIN = 80


class Answers(NamedTuple):
    """The logits and novelty of N images, and a mask of those that need no full pass."""

    logits: np.ndarray
    novelty: np.ndarray
    sure: np.ndarray


class _Outputs(NamedTuple):
    """What the ridge predicts.

    Attributes:
        scores: (N, C) the squared probabilities, normalised. They choose the class better than
            the plain `chances` do, since less of the fit goes to classes that come second.
    """

    scores: np.ndarray
    chances: np.ndarray
    novelty: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray) -> "_Outputs":
        scores, chances = np.hsplit(columns[:, :-1], 2)
        return cls(scores, chances, columns[:, -1])


@dataclass(frozen=True, eq=False)
class Student:
    """A fixed function from cheap features to an answer, or to a refusal.

    Attributes:
        centres, spreads: By view, what standardises it.
        anchors: (n, width) the standardised features that it learned from, in float16.
        weights: (n, 2C + 1) dual weights for the columns of `_Outputs`.
        offsets: (2C + 1,) the mean targets.
        class_sizes: (C,) how many sampled images the full pass gave each class.
        confidence_curve: (2, knots) from an answer's chance to the probability that it is right.
        sent_on: The share of the sample that it refused, each image being left out in turn.
    """

    centres: dict[str, np.ndarray]
    spreads: dict[str, np.ndarray]
    anchors: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    class_sizes: np.ndarray
    confidence_curve: np.ndarray
    min_margin: float
    min_similarity: float
    max_novelty: float
    sent_on: float

    @classmethod
    def fit(
        cls,
        views: Views,
        probabilities: np.ndarray,
        novelty: np.ndarray,
        sampled: int,
        tolerance: float,
    ) -> Self:
        """Learn the full pass's answers, and how many can be given for a loss of `tolerance`.

        Args:
            sampled: This many rows are the random sample. The rest are labelled examples.
        """
        centres = {view: rows.mean(axis=0) for view, rows in views.items()}
        deviations = {view: rows.std(axis=0) for view, rows in views.items()}
        # Shrunk towards their mean, so that a nearly constant feature does not amplify noise.
        spreads = {view: d + d.mean() / 2 + 1e-6 for view, d in deviations.items()}
        anchors = _standardised(views, centres, spreads).astype(np.float16)
        points = anchors.astype(np.float32)
        similarity = points @ points.T
        inverse = np.linalg.inv(_kernel(similarity) + RIDGE * np.eye(len(points), dtype=np.float32))
        targets = np.column_stack([normalise(probabilities**2), probabilities, novelty])
        targets = targets.astype(np.float32)
        offsets = targets.mean(axis=0)
        weights = inverse @ (targets - offsets)

        left_out = _Outputs.of(targets - weights / np.diag(inverse)[:, None])
        np.fill_diagonal(similarity, -1)
        nearest, teacher = similarity.max(axis=1), probabilities[:sampled]
        novel_share = min(NOVEL_PER_UNKNOWN * np.mean(novelty[:sampled] > THRESHOLD), 1)
        draft = cls(
            centres,
            spreads,
            anchors,
            weights,
            offsets,
            class_sizes=np.bincount(teacher.argmax(axis=1), minlength=teacher.shape[1]),
            confidence_curve=np.zeros((2, 0)),
            min_margin=0.0,
            min_similarity=float(np.quantile(nearest[:sampled], REMOTE_SHARE)),
            max_novelty=min(
                float(np.quantile(left_out.novelty[:sampled], 1 - novel_share)), THRESHOLD
            ),
            sent_on=1.0,
        )
        margins, columns = draft._margins(left_out, nearest), left_out.scores.argmax(axis=1)
        # Where the sample has few images of a class, its examples speak for it too.
        rare = draft.class_sizes[probabilities.argmax(axis=1)] < RARE_CLASS_SIZE
        in_sample = np.arange(len(margins)) < sampled
        rows = in_sample | rare
        min_margin = safe_margin(
            margins[rows], columns[rows], probabilities[rows], sampled, tolerance
        )
        sure = in_sample & (margins > min_margin)
        curve = _confidence_curve(
            pick(left_out.chances, columns)[sure], pick(probabilities, columns)[sure]
        )
        return replace(
            draft,
            confidence_curve=curve,
            min_margin=min_margin,
            sent_on=float(1 - sure.sum() / sampled),
        )

    def answer(self, views: Views) -> Answers:
        """A row never depends on the other rows."""
        similarity = _standardised(views, self.centres, self.spreads) @ self._points.T
        outputs = _Outputs.of(_kernel(similarity) @ self.weights + self.offsets)
        rows, columns = np.arange(len(similarity)), outputs.scores.argmax(axis=1)
        confidence = np.interp(outputs.chances[rows, columns], *self.confidence_curve)[:, None]
        others = outputs.chances.clip(0.01 / len(self.class_sizes))
        others[rows, columns] = 0
        chances = np.minimum((1 - confidence) * normalise(others), 0.99 * confidence)
        chances[rows, columns] = confidence[:, 0]
        sure = self._margins(outputs, similarity.max(axis=1)) > self.min_margin
        return Answers(np.log(chances), outputs.novelty.clip(0, 1), sure)

    def to_part(self) -> Part:
        """The stored form."""
        settings = {
            "min_margin": self.min_margin,
            "min_similarity": self.min_similarity,
            "max_novelty": self.max_novelty,
            "sent_on": self.sent_on,
        }
        arrays = {
            "anchors": self.anchors,
            "weights": self.weights,
            "offsets": self.offsets,
            "class_sizes": self.class_sizes,
            "confidence_curve": self.confidence_curve,
        }
        parts = {
            "centres": Part("by-view", arrays=self.centres),
            "spreads": Part("by-view", arrays=self.spreads),
        }
        return Part("kernel-ridge", settings, arrays, parts)

    @classmethod
    def from_part(cls, part: Part) -> Self:
        """Rebuild what `to_part` stored."""
        return cls(
            centres=part.parts["centres"].arrays,
            spreads=part.parts["spreads"].arrays,
            anchors=part.arrays["anchors"],
            weights=part.arrays["weights"],
            offsets=part.arrays["offsets"],
            class_sizes=part.arrays["class_sizes"],
            confidence_curve=part.arrays["confidence_curve"],
            min_margin=part.settings["min_margin"],
            min_similarity=part.settings["min_similarity"],
            max_novelty=part.settings["max_novelty"],
            sent_on=part.settings["sent_on"],
        )

    @cached_property
    def _points(self) -> np.ndarray:
        return self.anchors.astype(np.float32)

    def _margins(self, outputs: _Outputs, nearest: np.ndarray) -> np.ndarray:
        """The top score's lead, over rarer classes' scores weighted up. 0 where it must refuse."""
        scores, rows = outputs.scores, np.arange(len(nearest))
        columns = scores.argmax(axis=1)
        rarity = np.sqrt(self.class_sizes[columns, None] / (self.class_sizes + 1))
        others = scores * rarity.clip(1, MAX_RARITY_WEIGHT)
        others[rows, columns] = -np.inf
        familiar = (nearest >= self.min_similarity) & (outputs.novelty <= self.max_novelty)
        allowed = familiar & (self.class_sizes[columns] >= MIN_CLASS_SIZE)
        return allowed * (scores[rows, columns] - others.max(axis=1)).clip(0)


def safe_margin(
    margins: np.ndarray, columns: np.ndarray, teacher: np.ndarray, sampled: int, tolerance: float
) -> float:
    """The least margin above which the answers `columns` lose little accuracy and class recall.

    Accuracy counts only the first `sampled` rows.
    """
    labels = teacher.argmax(axis=1)
    gaps = teacher.max(axis=1) - pick(teacher, columns)
    costs = (columns != labels) * np.maximum(gaps, MIN_COST_OF_CHANGE)
    sizes, order = np.bincount(labels), np.argsort(-margins, kind="stable")
    accuracy_lost = np.cumsum(costs[order] * (order < sampled)) / sampled
    recall_lost = np.cumsum((costs / sizes[labels])[order]) / np.count_nonzero(sizes)
    too_much = (accuracy_lost > tolerance) | (recall_lost > CLASS_TOLERANCE * tolerance)
    return float(margins[order][too_much].max(initial=0))


def _confidence_curve(predicted: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The means of both in equal-mass bins of the predicted chance."""
    if not len(chances):
        return np.array([[0.0], [0.5]])
    bins = np.array_split(np.argsort(predicted), max(len(chances) // IMAGES_PER_CONFIDENCE_BIN, 1))
    curve = np.array([[values[rows].mean() for rows in bins] for values in (predicted, chances)])
    return np.stack([curve[0], curve[1].clip(1e-4, 1 - 1e-4)]).astype(np.float64)


def _standardised(views: Views, centres: Views, spreads: Views) -> np.ndarray:
    """Unit rows, of which the class token is one half and the layers' mean tokens the other."""
    token = {view: unit((views[view] - centres[view]) / spreads[view]) for view in centres}
    class_token = token.pop("ssl")
    return unit(np.hstack([class_token, unit(np.hstack(list(token.values())))]))


def _kernel(similarity: np.ndarray) -> np.ndarray:
    return np.exp(similarity - 1)
