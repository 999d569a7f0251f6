"""Published estimators that match rows to classes by optimal transport (Lu et al. 2023)."""

import numpy as np

from surefoot import progress
from surefoot.estimate.base import Estimator, Reference
from surefoot.estimate.confidence import Threshold
from surefoot.scores import Scores

BATCH_ROWS = 10_000  # the authors' limit; the solver's time grows faster than the rows


class COT(Estimator):
    """The mean probability of the class that each row is matched to, given the class shares."""

    name = "cot"

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        probabilities, mass = matched(scores, shares)
        return min(float(np.average(probabilities, weights=mass)), 1.0)


class COTT(Estimator):
    """The share of matches above the probability that fits the reference's error."""

    name = "cott"
    needs_reference = True

    def _fit(self, reference: Reference) -> None:
        error = 1 - reference.correct.mean()
        self.threshold_ = Threshold(*matched(reference.scores, reference.shares), error)

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return self.threshold_.share_above(*matched(scores, shares))


def matched(scores: Scores, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability and the mass of each pair in the cheapest matching of rows to classes."""
    import ot

    # Shuffled, so that each batch has the class mix of the whole even if the rows are sorted.
    order = np.random.default_rng(0).permutation(len(scores))
    probabilities, masses = [], []
    with progress.task("Matching rows to classes", len(scores)) as advance:
        for rows in np.array_split(order, -(-len(scores) // BATCH_ROWS)):
            batch = scores[np.sort(rows)].probabilities.astype(np.float64)
            plan = ot.emd(ot.unif(len(rows)), shares, 1 - batch, numItermax=10**9)
            probabilities.append(batch[plan > 0])
            masses.append(plan[plan > 0] * len(rows))
            advance(len(rows))
    return np.concatenate(probabilities), np.concatenate(masses)
