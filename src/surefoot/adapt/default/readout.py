"""The outcome of self-training as a fixed function of an image, with the signs that it is right."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot.adapt.default.problem import Problem
from surefoot.adapt.default.rounds import Outcome
from surefoot.adapt.default.space import Affine
from surefoot.blocks import pick

SIGNS = 40


@dataclass(frozen=True)
class Readout:
    """Turns what linear maps say of some rows into logits.

    Attributes:
        mix: (5, C) each class's weights for the echo and the three signals, and its offset.
        name_bias: (C,) the mean of the names' logits over the pool.
        class_signs: (C, ...) how self-training went for each class, and on the whole.
    """

    mix: np.ndarray
    name_bias: np.ndarray
    class_signs: np.ndarray

    @classmethod
    def of(cls, problem: Problem, outcome: Outcome) -> Self:
        mass, chosen = problem.mass[0], outcome.logits.argmax(axis=0)
        fitted, names = problem.signals[:, 0], problem.signals[:, 1]
        name_bias = names @ mass
        shares = np.bincount(chosen, mass, len(names))
        overall = [
            4 * mass @ (fitted.argmax(axis=0) == chosen) - 2,
            4 * mass @ ((names - name_bias[:, None]).argmax(axis=0) == chosen) - 2,
            *shares @ outcome.statistics[:, [3, 7]],
            outcome.statistics[:, 4].mean(),
        ]
        columns = [outcome.statistics, problem.facts, np.tile(overall, (len(names), 1))]
        mix = np.hstack([outcome.gain, outcome.weights, outcome.offsets]).T
        return cls(mix, name_bias, np.concatenate(columns, axis=1, dtype=np.float32))

    def __call__(
        self, mapped: np.ndarray, names: np.ndarray, remoteness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, C) logits, and (N, SIGNS) signs of whether each row's top class is right.

        Args:
            mapped: (N, 3C) from `linear_map`.
            names: (N, C) from `name_signal`.
            remoteness: (N,) from `Space.join`.
        """
        echo, fitted, names_fitted = np.split(mapped, 3, axis=1)
        logits = self.mix[4] + self.mix[0] * echo
        for weight, signal in zip(self.mix[1:4], (fitted, names, names_fitted), strict=True):
            logits += weight * signal
        chosen = logits.argmax(axis=1)

        def lead(values: np.ndarray) -> np.ndarray:
            others = np.array(values)
            others[np.arange(len(chosen)), chosen] = -np.inf
            return (pick(values, chosen) - others.max(axis=1)).clip(-30, 30)

        odds = np.exp((logits - pick(logits, chosen)[:, None]).clip(-30, None))
        columns = [
            np.log(lead(logits) + 0.5),
            np.log(odds.sum(axis=1)) * 2,
            pick(echo, chosen).clip(0, 1.2) * 3 - 2,
            lead(echo).clip(-1, 1.2) * 3 - 1,
            lead(fitted).clip(-1, 1.2) * 4,
            lead(names - self.name_bias).clip(-3, 3),
            lead(names).clip(-3, 3),
            remoteness.clip(-1, 1.5) * 3,
        ]
        return logits, np.hstack([np.stack(columns, axis=1), self.class_signs[chosen]])


def linear_map(problem: Problem, outcome: Outcome, ridge: Affine) -> Affine:
    """From the principal axes to the echo and the two fits to the examples, side by side."""
    echo = (outcome.echo_weights / np.sqrt(problem.variances)).T
    intercept = np.concatenate([outcome.echo_means[:, 0], ridge.intercept])
    return Affine(np.hstack([echo, ridge.weights]), intercept)


def left_out(problem: Problem, outcome: Outcome, rows: np.ndarray) -> np.ndarray:
    """What `linear_map` would give for some of the problem's own rows, were they new."""
    return np.vstack([outcome.echo[:, rows], *(problem.signals[:, at, rows] for at in (0, 2))]).T
