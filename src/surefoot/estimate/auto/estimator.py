"""Read the scores against the reference, blend the readings, and say what was seen."""

from dataclasses import replace

import numpy as np

from surefoot._utils.rows import pick
from surefoot.calibrate.base import sample_rows
from surefoot.estimate.auto.blend import Blend, shipped_blends
from surefoot.estimate.auto.clusters import Clusters, can_cluster, is_censored, with_free_clusters
from surefoot.estimate.auto.evidence import gather
from surefoot.estimate.auto.neighbours import Neighbours
from surefoot.estimate.auto.profile import Profile, smoothed_shares
from surefoot.estimate.auto.readings import Readings, read
from surefoot.estimate.auto.sample import MAX_ROWS, Sample, floored_logits, probabilities_of
from surefoot.estimate.base import Estimator, Reference
from surefoot.estimate.outlook import chances_right
from surefoot.estimate.result import Estimate
from surefoot.scores import Scores


class Auto(Estimator):
    """An accuracy whose interval allows for shift, with the evidence for it.

    Predictions that lean towards some classes may mean a new class mix, which costs nothing, or a
    collapse, which costs a lot. Each such explanation gives an accuracy, and signs in the logits
    weigh them. The interval widens as the explanations that carry weight disagree.

    Attributes:
        blends: The fitted weights to use in place of those that ship.
    """

    name = "auto"
    blends: dict[str, Blend] | None = None

    def _fit(self, reference: Reference) -> None:
        rows = sample_rows(reference.scores, MAX_ROWS)
        sample, labels = Sample.of(reference.scores[rows]), reference.labels[rows]
        self.shares_ = smoothed_shares(reference.labels, reference.scores.n_classes)
        self.profile_ = Profile(sample, labels)
        self.neighbours_ = Neighbours(sample)
        self.clusters_ = (
            Clusters(self.profile_, labels, self.shares_) if can_cluster(sample) else None
        )
        # Calibration can leave a gap to the accuracy. It counts as far as it stands out from noise.
        accuracy, confidence = reference.correct.mean(), reference.scores.confidence.mean()
        gap = accuracy - confidence
        variance = (accuracy * (1 - accuracy) + 1 / len(labels)) / len(reference.labels)
        self.correction_ = float(1 + gap**3 / (gap**2 + variance) / confidence)

    def estimate(self, scores: Scores) -> Estimate:
        return self._estimate(*self._prepared(scores))

    def chances(self, scores: Scores) -> np.ndarray:
        """(N,) the chance that each row is right, once the logits' offsets are taken out."""
        scores, shares = self._prepared(scores)
        situation, readings, _ = self._read(scores, shares)
        offsets = readings.offsets.astype(np.float32)

        def restored(chunk: Scores, rows: slice) -> np.ndarray:
            return pick(probabilities_of(floored_logits(chunk) - offsets), chunk.predictions)

        chances = np.concatenate(scores.map_chunks(restored), dtype=np.float64)
        return chances_right(
            chances, (self.blends or shipped_blends())[situation].weigh(readings)[0]
        )

    def read(self, scores: Scores) -> tuple[str, Readings, float]:
        """What a blend is given: the situation that picks it, the readings and their trials."""
        return self._read(*self._prepared(scores))

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return self._estimate(scores, shares).value

    def _estimate(self, scores: Scores, shares: np.ndarray) -> Estimate:
        situation, readings, trials = self._read(scores, shares)
        result = (self.blends or shipped_blends())[situation].estimate(readings, trials)
        if np.ptp(scores.predictions) == 0:
            # With no other class to compare with, neither extreme can be ruled out.
            low, high = sorted(readings.accuracies[name] for name in ("collapse", "mix"))
            result = replace(result, low=min(result.low, low), high=max(result.high, high))
        evidence = gather(scores, self.reference_, self._expected(shares), readings, result)
        return replace(result, evidence=evidence)

    def _expected(self, shares: np.ndarray) -> np.ndarray:
        return self.shares_ if self.reference_ and self.prior is None else shares

    def _read(self, scores: Scores, shares: np.ndarray) -> tuple[str, Readings, float]:
        sample, expected = Sample.of(scores[sample_rows(scores, MAX_ROWS)]), self._expected(shares)
        if self.reference_ is None:
            situation = "calibrated" if self.calibrated else "unknown"
            readings = read(sample, Profile(sample), expected, expected)
            if can_cluster(sample) and not is_censored(sample):
                situation += ", clusters"
                readings = with_free_clusters(readings, sample)
        else:
            situation = "reference"
            readings = read(sample, self.profile_, self.shares_, expected)
            readings = readings.corrected(self.correction_)
            readings = readings.extended({}, self.neighbours_.signs(sample, readings.offsets))
            if self.clusters_ and can_cluster(sample):
                situation += ", clusters"
                readings = self.clusters_.added_to(readings, sample, expected)
        readings = readings.extended({}, {"prior": float(self.prior is not None)})
        return situation, readings, self._trials(len(sample))
