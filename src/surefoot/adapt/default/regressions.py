"""Small regressions whose inputs and outputs have names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from surefoot.errors import InputError

Array = Any  # of NumPy, or of PyTorch while the weights are fitted


@dataclass(frozen=True)
class Regression:
    """`inputs @ weights + intercept`, for the inputs and outputs that are named."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    weights: Array
    intercept: Array

    def __call__(self, inputs: Array) -> dict[str, Array]:
        """Each output, from rows whose columns are in the order of `self.inputs`."""
        outputs = inputs @ self.weights + self.intercept
        return dict(zip(self.outputs, outputs.T, strict=True))

    def to_record(self) -> dict[str, dict[str, float]]:
        """For each output, the weight of each input."""
        table = np.vstack([self.intercept, self.weights]).astype(float).round(4).T.tolist()
        return {
            output: dict(zip(("intercept", *self.inputs), row, strict=True))
            for output, row in zip(self.outputs, table, strict=True)
        }

    @classmethod
    def from_record(
        cls,
        record: Mapping[str, Mapping[str, float]],
        inputs: Sequence[str],
        outputs: Sequence[str],
    ) -> Self:
        """Read what `to_record` gave, which must have exactly these names."""
        names = ("intercept", *inputs)
        odd = set(record) ^ set(outputs)
        odd = odd.union(*(set(row) ^ set(names) for row in record.values()))
        if odd:
            raise InputError(
                f"The head's weights and its code differ in: {', '.join(sorted(odd))}."
            )
        table = np.array([[record[out][name] for out in outputs] for name in names], np.float32)
        return cls(tuple(inputs), tuple(outputs), table[1:], table[0])


def stacked(columns: Mapping[str, Any], names: Sequence[str]) -> np.ndarray:
    """The named numbers or vectors, as the columns of a matrix."""
    return np.stack(np.broadcast_arrays(*(columns[name] for name in names)), -1, dtype=np.float32)
