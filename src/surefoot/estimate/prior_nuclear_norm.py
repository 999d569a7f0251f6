"""The nuclear norm for classes of uneven sizes."""

from typing import Any, Self

import numpy as np

from surefoot.estimate.auto import Auto
from surefoot.estimate.ranking import RankingScore, nuclear_norm
from surefoot.scores import Scores


class PriorNuclearNorm(RankingScore):
    """`nuclear_norm` with the prior, or else with the class shares that `Auto` estimates."""

    name = "prior-nuclear-norm"

    def fit(self, reference: Scores | None = None, labels: Any = None) -> Self:
        self.auto_ = Auto(calibrated=self.calibrated).fit(reference, labels)
        return super().fit(reference, labels)

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        if self.prior is None:
            shares = getattr(self, "auto_", Auto()).class_shares(scores)
        return nuclear_norm(scores, prior=shares)
