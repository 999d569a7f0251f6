"""The three regressions that the default head ships with."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from surefoot.adapt.default.confidence import CHANCE_INPUTS, SPREAD_INPUTS
from surefoot.adapt.default.regressions import Regression
from surefoot.adapt.default.self_training import INPUTS, OUTPUTS

PATH = Path(__file__).with_name("weights.json")  # written by recipes.head


@dataclass(frozen=True)
class Weights:
    """Attributes:
    schedule: Sets the weights of self-training, for each class and round.
    chance: Gives the chance that an answer is right.
    spread: Says how far those chances may be off together.
    """

    schedule: Regression
    chance: Regression
    spread: Regression

    def to_record(self) -> dict[str, Any]:
        """Every weight under its name, for JSON."""
        named = {"schedule": self.schedule, "chance": self.chance, "spread": self.spread}
        return {name: regression.to_record() for name, regression in named.items()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Read what `to_record` gave. Names that the code does not have are an error."""
        return cls(
            Regression.from_record(record["schedule"], INPUTS, OUTPUTS),
            Regression.from_record(record["chance"], CHANCE_INPUTS, ["log_odds"]),
            Regression.from_record(record["spread"], SPREAD_INPUTS, ["log_spread"]),
        )


@cache
def shipped() -> Weights:
    """The weights in the package."""
    return Weights.from_record(json.loads(PATH.read_text(encoding="utf-8")))
