"""The fitted part: how far to trust each explanation, and how far the blend may be off."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.estimate.auto.readings import Readings
from surefoot.estimate.result import Estimate

WEIGHTS_FILE = Path(__file__).with_name("weights.json")  # written by recipes/refit_auto.py
DOUBT_SIGNS = ("drift", "imbalance", "noise", "few classes", "prior")


@dataclass(frozen=True)
class Blend:
    """A softmax over the explanations that is linear in the signs.

    Attributes:
        explanations: K names in `Readings.accuracies`.
        signs: D names in `Readings.signs`.
        trust: (K, D + 1) the softmax's coefficients, with the intercept last.
        doubt: (2, M) the log of the interval's reach down and up, as linear in `doubt_terms`.
    """

    explanations: tuple[str, ...]
    signs: tuple[str, ...]
    trust: np.ndarray
    doubt: np.ndarray

    def weigh(self, readings: Readings) -> tuple[float, np.ndarray]:
        """The blended accuracy, and the (M,) `doubt_terms`."""
        accuracies = np.array([readings.accuracies[name] for name in self.explanations])
        logits = self.trust @ [*(readings.signs[name] for name in self.signs), 1]
        weights = np.exp(logits - logits.max())
        value = float(np.average(accuracies, weights=weights))
        dissent = np.average((accuracies - value) ** 2, weights=weights) ** 0.5
        # A point is added under each logarithm, as nothing here is surer than that.
        logs = np.log(np.array([dissent, value, max(1 - value, 0)]) + 0.01)
        return value, np.array([*logs, *(readings.signs[name] for name in DOUBT_SIGNS), 1])

    def estimate(self, readings: Readings, trials: float) -> Estimate:
        """The accuracy, with an interval for both shift and the sampling of `trials` rows."""
        value, doubt_terms = self.weigh(readings)
        sampling = Estimate.of_proportion(value, trials)
        value = sampling.value
        down, up = np.hypot(
            [value - sampling.low, sampling.high - value], np.exp(self.doubt @ doubt_terms)
        )
        return Estimate(value, max(float(value - down), 0.0), min(float(value + up), 1.0))


def blends_from(stored: dict[str, Any]) -> dict[str, Blend]:
    """A blend for each situation that `Auto.read` names, from the form of `WEIGHTS_FILE`."""
    return {
        situation: Blend(
            tuple(entry["explanations"]),
            tuple(entry["trust"])[:-1],
            np.array(list(entry["trust"].values())).T,
            np.array(entry["doubt"]),
        )
        for situation, entry in stored.items()
    }


@cache
def shipped_blends() -> dict[str, Blend]:
    return blends_from(json.loads(WEIGHTS_FILE.read_text("utf-8")))
