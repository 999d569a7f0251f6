"""The space of a format-1 model's novelty, which kept no features to fit it again from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.part import Part
from surefoot._utils.rows import unit
from surefoot.adapt.task import Views

VIEW_WEIGHTS = {"embedding": 0.3, "early": 0.1, "middle": 0.1, "late": 0.2, "ssl": 0.3}


@dataclass(frozen=True)
class Format1Space:
    """Offers what `Novelty` needs of a `Space`. Its part has a basis and each view's centre."""

    part: Part

    def coordinates(self, views: Views) -> np.ndarray:
        arrays = self.part.arrays
        weights = {view: weight for view, weight in VIEW_WEIGHTS.items() if view in arrays}
        total = sum(weights.values())
        blocks = [unit(views[v] - arrays[v]) * (w / total) ** 0.5 for v, w in weights.items()]
        return np.hstack(blocks) @ arrays["basis"]

    def project(self, views: Views) -> np.ndarray:
        return unit(self.coordinates(views))

    def remoteness(self, views: Views) -> np.ndarray:
        return np.array(-np.inf)  # it kept no scales

    def to_part(self) -> Part:
        return self.part

    @classmethod
    def from_part(cls, part: Part) -> Self:
        return cls(part)
