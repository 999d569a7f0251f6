"""The default estimator."""

import numpy as np

from surefoot.estimate.base import Estimator
from surefoot.estimate.result import Estimate
from surefoot.scores import Scores


class Auto(Estimator):
    """Confidence, after a partial pull of the predictions towards the expected class shares."""

    name = "auto"

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        scores = scores[:: max(1, len(scores) // 4000)]
        p = scores.probabilities.astype(np.float64) + 1e-12
        weights = np.ones(scores.n_classes)
        for _ in range(60):
            seen = weights * (p.T @ (1 / (p @ weights))) / len(p)
            weights = (weights * (shares + 1e-4) / seen) ** 0.8
        return np.mean(scores.confidence * weights[scores.predictions] / (p @ weights))

    def estimate(self, scores: Scores) -> Estimate:
        return Estimate.of_proportion(self.score(scores), min(len(scores), 60))
