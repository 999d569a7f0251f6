"""The outcome of self-training as a fixed function of an image, with the signs that it is right."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surefoot._utils.rows import pick
from surefoot.adapt.default.problem import Problem
from surefoot.adapt.default.rounds import Outcome
from surefoot.adapt.default.space import Affine


@dataclass(frozen=True)
class Readout:
    """Turns what linear maps say of some rows into logits.

    Attributes:
        mix: (5 + S, C) each class's weights for the echo, the three signals and any signs of
            `Sides`, and its offset.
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
        self, mapped: np.ndarray, names: np.ndarray, sides: np.ndarray, remoteness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(N, C) logits, and (N, ...) signs of whether each row's top class is right.

        Args:
            mapped: (N, 3C) from `linear_map`.
            names: (N, C) from `Sides`.
            sides: (N, S) likewise.
            remoteness: (N,) from `Space.join`.
        """
        echo, fitted, names_fitted = np.split(mapped, 3, axis=1)
        logits = self.mix[-1] + self.mix[0] * echo + sides @ self.mix[4:-1]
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
        signs = [np.stack(columns, axis=1), self.class_signs[chosen]]
        if sides.size:
            # What speaks for one side speaks against the other.
            untaught = np.count_nonzero(self.mix[4:-1], axis=0) > 0
            side = np.where(untaught[chosen], 1, -1)[:, None]
            own = (odds * (untaught == untaught[chosen, None])).sum(axis=1, keepdims=True)
            signs += [side * sides.clip(-3, 3), 2 * np.log(own)]
        return logits, np.hstack(signs, dtype=np.float32)


def linear_map(problem: Problem, outcome: Outcome, ridge: Affine) -> Affine:
    """From the principal axes to the echo and the two fits to the examples, side by side."""
    echo = (outcome.echo_weights / np.sqrt(problem.variances)).T
    intercept = np.concatenate([outcome.echo_means[:, 0], ridge.intercept])
    return Affine(np.hstack([echo, ridge.weights]), intercept)


def left_out(problem: Problem, outcome: Outcome, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """What a `Readout` would take for some of the problem's own rows, were they new."""
    fitted, names, names_fitted = (problem.signals[:, at, rows].T for at in range(3))
    mapped = np.hstack([outcome.echo[:, rows].T, fitted, names_fitted])
    return mapped, names, problem.sides[:, rows].T, problem.remoteness[0, rows]
