"""Read the scores against the reference, blend the readings, and say what was seen."""

from dataclasses import replace

import numpy as np

from surefoot._utils.rows import pick
from surefoot.calibrate.base import sample_rows
from surefoot.estimate.auto.blend import Blend, shipped_blends
from surefoot.estimate.auto.evidence import gather
from surefoot.estimate.auto.neighbours import Neighbours
from surefoot.estimate.auto.profile import Profile, smoothed_shares
from surefoot.estimate.auto.readings import Readings, read
from surefoot.estimate.auto.sample import MAX_ROWS, Sample, Tally, floored_logits, probabilities_of
from surefoot.estimate.base import Estimator, Reference
from surefoot.estimate.chances import chances_at, chances_by_class, chances_right
from surefoot.estimate.outlook import Outlook
from surefoot.estimate.result import Estimate
from surefoot.scores import Scores

# Without labels, tight clusters of scores may be cameras as well as classes. The interval then
# leaves out no more than this fraction of the way to the estimate, from chance and from 1.
UNCHECKED_FRACTION = 0.4


class Auto(Estimator):
    """An accuracy whose interval allows for shift, with the evidence for it.

    Predictions that lean towards some classes may mean a new class mix, which costs nothing, or a
    collapse, which costs a lot. Each such explanation gives every class's figures, and features of
    the logits weigh them. The interval widens as the explanations that carry weight disagree.

    Attributes:
        blends: The fitted weights to use in place of those that ship.
    """

    name = "auto"
    blends: dict[str, Blend] | None = None

    @property
    def situation(self) -> str:
        """Which of the blends applies."""
        return "reference" if self.reference_ else "calibrated" if self.calibrated else "unchecked"

    def _fit(self, reference: Reference) -> None:
        rows = sample_rows(reference.scores, MAX_ROWS)
        sample, labels = Sample.of(reference.scores[rows]), reference.labels[rows]
        self.shares_ = smoothed_shares(reference.labels, reference.scores.n_classes)
        self.profile_ = Profile(sample, labels)
        self.neighbours_ = Neighbours(sample)
        # Each explanation is off even on the reference. That counts as far as it exceeds noise.
        own = read(sample, self.profile_, self.shares_, self.shares_)
        accuracy = np.mean(sample.predictions == labels)
        variance = (accuracy * (1 - accuracy) + 1 / len(labels)) / len(labels)
        self.corrections_ = {"chance": 1.0}
        for name in own.explanations.keys() - {"chance"}:
            gap, floor = accuracy - own.accuracy(name), 1 / len(self.shares_)
            gap *= gap**2 / (gap**2 + variance)
            self.corrections_[name] = 1 + gap / max(own.accuracy(name), floor)

    def estimate(self, scores: Scores) -> Estimate:
        return self._blended(*self._prepared(scores))[0]

    def outlook(self, scores: Scores) -> Outlook:
        scores, shares = self._prepared(scores)
        accuracy, readings, (right, true) = self._blended(scores, shares)
        offsets = readings.offsets.astype(np.float32)

        def restored(chunk: Scores, rows: slice) -> np.ndarray:
            return pick(probabilities_of(floored_logits(chunk) - offsets), chunk.predictions)

        chances = chances_at(
            np.concatenate(scores.map_chunks(restored), dtype=float), accuracy.value
        )
        precisions = np.where(
            readings.predicted, right / readings.predicted.clip(1), accuracy.value
        )
        chances = chances_by_class(chances, scores.predictions, precisions)
        return Outlook(scores, accuracy, chances_right(chances, accuracy.value), true - right)

    def chances(self, scores: Scores) -> np.ndarray:
        """(N,) the chance that each row is right."""
        return self.outlook(scores).chances

    def class_shares(self, scores: Scores) -> np.ndarray:
        """(C,) the estimated true share of each class, in the order of the reference's columns."""
        true = self._blended(*self._prepared(scores))[2].true
        return true / true.sum()

    def read(self, scores: Scores) -> tuple[Readings, float]:
        """What a blend is given: the readings, and the rows that their sampling noise equals."""
        readings = self._read(*self._prepared(scores))
        return readings, self._trials(readings.predicted.sum())

    def _score(self, scores: Scores, shares: np.ndarray) -> float:
        return self._blended(scores, shares)[0].value

    def _blended(self, scores: Scores, shares: np.ndarray) -> tuple[Estimate, Readings, Tally]:
        blend, readings = (
            (self.blends or shipped_blends())[self.situation],
            self._read(scores, shares),
        )
        (tally, terms), rows = blend.weigh(readings), readings.predicted.sum()
        result = blend.estimate(tally.right.sum() / rows, terms, self._trials(rows))
        if np.ptp(scores.predictions) == 0:
            # With no other class to compare with, neither extreme can be ruled out.
            low, high = sorted(map(readings.accuracy, ("collapse", "mix")))
            result = replace(result, low=min(result.low, low), high=max(result.high, high))
        if self.reference_ is None:  # nothing then shows that the clusters mislead
            result = replace(result, low=min(result.low, readings.accuracy("free clusters")))
        if not self.checked:
            chance = readings.accuracy("chance")
            low = chance + UNCHECKED_FRACTION * (result.value - chance)
            high = 1 - UNCHECKED_FRACTION * (1 - result.value)
            result = replace(result, low=min(result.low, low), high=max(result.high, high))
        seen = gather(
            scores, self.reference_, self._expected(shares), readings, result, checked=self.checked
        )
        return replace(result, evidence=seen), readings, tally

    def _expected(self, shares: np.ndarray) -> np.ndarray:
        return self.shares_ if self.reference_ and self.prior is None else shares

    def _read(self, scores: Scores, shares: np.ndarray) -> Readings:
        sample, expected = Sample.of(scores[sample_rows(scores, MAX_ROWS)]), self._expected(shares)
        if self.reference_ is None:
            readings = read(sample, Profile(sample), expected, expected)
        else:
            readings = read(sample, self.profile_, self.shares_, expected)
            readings.features.update(self.neighbours_.features(sample, readings.offsets))
            for name, (right, true) in readings.explanations.items():
                corrected = np.minimum(right * self.corrections_[name], sample.counts)
                readings.explanations[name] = Tally(corrected, true + corrected - right)
        readings.features["prior"] = float(self.prior is not None)
        return readings
