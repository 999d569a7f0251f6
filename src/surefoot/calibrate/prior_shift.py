"""Correction for a change in how common each class is (Saerens et al. 2002)."""

from typing import Any, Self

import numpy as np

from surefoot._utils.rows import normalise
from surefoot.calibrate.base import sample_rows
from surefoot.calibrate.scaling import BiasCorrectedTemperature
from surefoot.scores import Scores

SETTLED = 1e-7  # the largest change of a share in one round
MAX_ROUNDS = 500


class PriorShift(BiasCorrectedTemperature):
    """Bias-corrected temperature, then Bayes' rule from the reference's class mix to a new one.

    After `fit`, call `adapt` to set the new mix. Until then it is the reference's.

    Attributes:
        reference_prior_, prior_: (C,) class shares, in the order of the reference's columns.
    """

    name = "prior-shift"
    stored = ("temperature_", "parameters_", "reference_prior_", "prior_")
    reference_prior_: np.ndarray
    prior_: np.ndarray

    def adapt(self, scores: Scores, *, prior: Any = None) -> Self:
        """Set the mix for `scores`: the `prior` given, or else the likeliest, found by EM.

        Args:
            prior: Shares by class name, or in the order of the columns of `scores`.
        """
        from surefoot._utils.priors import parse_prior

        order = self._column_order(scores) or list(range(self.n_classes_))
        if prior is not None:
            names = scores.classes if scores.named else self.classes_ or scores.classes
            self.prior_ = parse_prior(prior, tuple(names))[order]
            return self
        sample = scores[sample_rows(scores)].reordered(order).floored(self.floor_)
        likelihoods = sample.fill(super()._probabilities, np.float64)
        likelihoods /= self.reference_prior_
        shares = self.reference_prior_
        for _ in range(MAX_ROUNDS):
            counts = shares * ((1 / (likelihoods @ shares)) @ likelihoods)
            # One imaginary row a class, in the reference's mix, keeps every class possible.
            counts += self.n_classes_ * self.reference_prior_
            shares, previous = counts / counts.sum(), shares
            if np.abs(shares - previous).max() < SETTLED:
                break
        self.prior_ = shares
        return self

    def _fit(self, scores: Scores, labels: np.ndarray) -> None:
        super()._fit(scores, labels)
        calibrated = super()._probabilities
        counts = scores.sum_chunks(lambda chunk, rows: calibrated(chunk).sum(axis=0))
        counts += 1 / self.n_classes_  # a class that was always masked must not divide by 0
        self.prior_ = self.reference_prior_ = counts / counts.sum()

    def _probabilities(self, chunk: Scores) -> np.ndarray:
        block = super()._probabilities(chunk)
        block += np.finfo(block.dtype).eps ** 2  # a prior of 0 may rule out all that a row allows
        block *= (self.prior_ / self.reference_prior_).astype(block.dtype)
        return normalise(block)
