"""The fitted part: how far to trust each explanation for each class, and the error to expect."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from surefoot._utils.rows import softmax
from surefoot.estimate.auto.readings import Readings
from surefoot.estimate.auto.sample import Tally
from surefoot.estimate.result import Estimate

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by recipes/score_estimator.py
MARGIN_FEATURES = ("drift", "imbalance", "noise", "few classes", "prior")
MAX_DEVIATIONS = 5.0  # a feature further out than this was never seen in fitting
MIN_MISSED = 0.003  # of a class's predictions and of a tenth of the mean; keeps logarithms finite


@dataclass(frozen=True)
class Blend:
    """Two softmaxes over the explanations for each class, both linear in the features.

    One weighs the counts of right predictions. The other weighs the logarithms of the counts of
    missed rows, which are then scaled to add up to the wrong predictions.

    Attributes:
        explanations: K names in `Readings.explanations`.
        features: D names in `Readings.features`.
        scaling: (2, D) their means and standard deviations.
        weights: (2K + 1, D + 1) the two softmaxes, and a term added to the missed rows' logarithm.
            The intercept is last.
        margins: (2, M) the logarithm of the interval's margins down and up, as linear in the terms
            that `weigh` gives.
    """

    explanations: tuple[str, ...]
    features: tuple[str, ...]
    scaling: np.ndarray
    weights: np.ndarray
    margins: np.ndarray

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """From an entry of `WEIGHTS_FILE`."""
        names = tuple(stored["scaling"])
        return cls(
            explanations=tuple(stored["explanations"]),
            features=names,
            scaling=np.array([stored["scaling"][name] for name in names]).T,
            weights=np.array([stored["weights"][name] for name in (*names, "intercept")]).T,
            margins=np.array(stored["margins"]),
        )

    def to_json(self) -> dict[str, Any]:
        scaling, weights = (array.T.round(3).tolist() for array in (self.scaling, self.weights))
        return {
            "explanations": self.explanations,
            "scaling": dict(zip(self.features, scaling, strict=True)),
            "weights": dict(zip((*self.features, "intercept"), weights, strict=True)),
            "margins": self.margins.round(3).tolist(),
        }

    def inputs(self, readings: Readings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(C, D + 1) scaled features; (C, K) right predictions; (C, K) log missed rows."""
        if set(readings.features) != set(self.features):
            raise RuntimeError(f"{WEIGHTS_FILE} was fitted to other features. Fit it again.")
        count = len(readings.predicted)
        features = np.ones((count, len(self.features) + 1))
        for column, name in enumerate(self.features):
            features[:, column] = readings.features[name]
        features[:, :-1] = (features[:, :-1] - self.scaling[0]) / self.scaling[1]
        right, true = np.array([readings.explanations[k] for k in self.explanations]).transpose(
            1, 2, 0
        )
        sizes = readings.predicted + readings.predicted.mean() / 10
        missed = np.maximum(true - right, 0) + MIN_MISSED * sizes[:, None]
        return features.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS), right, np.log(missed)

    def weigh(self, readings: Readings) -> tuple[Tally, np.ndarray]:
        """The blend of the explanations, and the (M,) terms that its margins depend on."""
        features, rights, log_missed = self.inputs(readings)
        logits, rows = features @ self.weights.T, readings.predicted.sum()
        for_right, for_missed = (
            softmax(half - half.max(axis=1, keepdims=True)) for half in np.hsplit(logits[:, :-1], 2)
        )
        right = (for_right * rights).sum(axis=1)
        missed = np.exp((for_missed * log_missed).sum(axis=1) + logits[:, -1])
        missed *= max(rows - right.sum(), 0) / missed.sum()
        value, trust = right.sum() / rows, readings.predicted @ for_right / rows
        disagreement = np.sqrt(trust @ np.square(rights.sum(axis=0) / rows - value))
        # A point is added under each logarithm, as nothing here is surer than that.
        logs = np.log(np.array([disagreement, value, max(1 - value, 0)]) + 0.01)
        terms = np.array([*logs, *(readings.features[name] for name in MARGIN_FEATURES), 1])
        return Tally(right, right + missed), terms

    def estimate(self, value: float, terms: np.ndarray, trials: float) -> Estimate:
        """`value`, with an interval for both shift and the sampling of `trials` rows."""
        sampling = Estimate.of_proportion(value, trials)
        value = sampling.value
        down, up = np.hypot(
            [value - sampling.low, sampling.high - value], np.exp(self.margins @ terms)
        )
        return Estimate(value, max(float(value - down), 0.0), min(float(value + up), 1.0))


def blends_from(stored: dict[str, Any]) -> dict[str, Blend]:
    """A blend for each of `Auto.situation`'s values, from the form of `WEIGHTS_FILE`."""
    return {situation: Blend.from_json(entry) for situation, entry in stored.items()}


@cache
def shipped_blends() -> dict[str, Blend]:
    return blends_from(json.loads(WEIGHTS_FILE.read_text("utf-8")))
