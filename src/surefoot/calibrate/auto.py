"""The default calibrator: whichever does best on held-out rows."""

from typing import Self

import numpy as np

from surefoot import progress
from surefoot._utils.part import Part
from surefoot.calibrate.base import Calibrator, sample_rows
from surefoot.calibrate.scaling import BiasCorrectedTemperature, Spline, Vector
from surefoot.calibrate.temperature import Temperature
from surefoot.errors import choose
from surefoot.metrics.proper import log_losses
from surefoot.scores import Scores

CANDIDATES: tuple[type[Calibrator], ...] = (Temperature, Spline, BiasCorrectedTemperature, Vector)
FOLDS = 4
MIN_ROWS = 200
MIN_ERRORS = 20  # errors, not rows, are what a calibrator learns from
MAX_ROWS = 50_000  # a difference that this many rows cannot show is not worth having


class Auto(Calibrator):
    """Temperature scaling, unless another beats its cross-validated NLL by a standard error.

    Attributes:
        chosen_: The winner, fitted on every row.
        losses_: Each candidate's cross-validated NLL. Empty if the rows were too few to try.
    """

    name = "auto"
    stored = ("losses_",)
    chosen_: Calibrator
    losses_: dict[str, float]

    def to_part(self) -> Part:
        part = super().to_part()
        part.parts["chosen_"] = self.chosen_.to_part()
        return part

    @classmethod
    def from_part(cls, part: Part) -> Self:
        calibrator, chosen = super().from_part(part), part.parts["chosen_"]
        members = {member.name: member for member in CANDIDATES}
        calibrator.chosen_ = choose(members, chosen.kind, "calibrator").from_part(chosen)
        return calibrator

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        self.losses_ = {}
        winner: type[Calibrator] = Temperature
        errors = np.count_nonzero(scores.predictions != labels)
        if len(scores) >= MIN_ROWS and errors >= MIN_ERRORS:
            rows = sample_rows(scores, MAX_ROWS)
            losses = _held_out_losses(scores[rows], labels[rows])
            self.losses_ = {member.name: float(loss.mean()) for member, loss in losses.items()}
            gains = {member: losses[Temperature] - loss for member, loss in losses.items()}
            winner = max(gains, key=lambda member: _lower_bound(gains[member]))
        self.chosen_ = winner().fit(scores, labels)

    def _transform(self, scores: Scores, order: list[int] | None) -> Scores:
        return self.chosen_._transform(scores, order)


def _held_out_losses(scores: Scores, labels: np.ndarray) -> dict[type[Calibrator], np.ndarray]:
    # Dealt in order of confidence. Not by class: the folds would share the sample's chance class
    # counts, and reward the offsets that learn them.
    fold = np.empty(len(scores), np.intp)
    fold[np.argsort(scores.confidence, kind="stable")] = np.arange(len(scores)) % FOLDS
    losses = {member: np.empty(len(scores)) for member in CANDIDATES}
    with progress.task("Choosing a calibrator", FOLDS * len(losses)) as advance:
        for held in (fold == index for index in range(FOLDS)):
            train, test = scores[~held], scores[held]
            for member, loss in losses.items():
                fitted = member().fit(train, labels[~held])
                loss[held] = log_losses(fitted.transform(test), labels[held])
                advance(1)
    return losses


def _lower_bound(gains: np.ndarray) -> float:
    return float(gains.mean() - gains.std() / np.sqrt(len(gains)))
