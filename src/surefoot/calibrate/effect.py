"""What a fitted calibrator does to some scores, and how much it helps on labelled ones."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from surefoot.calibrate.base import Calibrator, sample_rows
from surefoot.metrics import Outcomes
from surefoot.scores import Scores

FOLDS = 3
MIN_ROWS, MAX_ROWS = 30, 50_000

Extras = dict[str, np.ndarray]


@dataclass(frozen=True)
class Effect:
    """A sample of scores before and after calibration.

    Attributes:
        held_out: The reference's outcomes before, and after a fit that had not seen them.
    """

    before: Scores
    after: Scores
    held_out: tuple[Outcomes, Outcomes] | None

    @classmethod
    def of(
        cls,
        calibrator: Calibrator,
        scores: Scores,
        reference: tuple[Scores, Any] | None = None,
        extras: Extras | None = None,
        reference_extras: Extras | None = None,
    ) -> Self:
        """The extras are further arguments of `transform` and `fit`, with a value for each row."""
        rows, held_out = sample_rows(scores), None
        if reference and len(reference[0]) >= MIN_ROWS:
            chosen = getattr(calibrator, "chosen_", calibrator)
            held_out = _held_out(chosen, *reference, reference_extras)
        return cls(
            scores[rows], calibrator.transform(scores[rows], **_take(extras, rows)), held_out
        )


def _held_out(
    calibrator: Calibrator, scores: Scores, labels: Any, extras: Extras | None
) -> tuple[Outcomes, Outcomes]:
    """On the rows that it was fitted to, a flexible calibrator would look perfect."""
    truth = scores.encode_labels(labels)
    rows = np.random.default_rng(0).permutation(
        np.arange(len(scores))[sample_rows(scores, MAX_ROWS)]
    )
    confidence, predictions = [], []
    for fold in np.array_split(rows, FOLDS):
        rest = np.setdiff1d(rows, fold)
        fitted = deepcopy(calibrator).fit(scores[rest], truth[rest], **_take(extras, rest))
        calibrated = fitted.transform(scores[fold], **_take(extras, fold))
        confidence.append(calibrated.confidence)
        predictions.append(calibrated.predictions)
    right, given = np.asarray(truth[rows]), scores[rows]
    after = Outcomes(np.concatenate(confidence), np.concatenate(predictions) == right)
    return Outcomes(given.confidence, given.predictions == right), after


def _take(extras: Extras | None, rows: slice | np.ndarray) -> Extras:
    return {name: values[rows] for name, values in (extras or {}).items()}
