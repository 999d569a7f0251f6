"""The control law: from the gap between confidence and accuracy to ln β."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from surefoot.errors import InputError


class Gains(NamedTuple):
    """Changes in ln β for a gap of 1. Time is counted in the controller's periods."""

    proportional: float = 10.0
    integral: float = 5.0
    derivative: float = 1.0

    def times(self, factor: float) -> "Gains":
        """All three, multiplied by `factor`."""
        return Gains(*(factor * gain for gain in self))


class Memory(NamedTuple):
    """The integral term, in units of ln β, and the smoothed gap."""

    integral: float
    smoothed: float = 0.0


@dataclass(frozen=True)
class Law:
    """A PID law in position form, with a low-pass filter and anti-windup."""

    gains: Gains
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        if not all(0 <= gain < math.inf for gain in self.gains):
            raise InputError(f"The gains must be finite and not negative: {tuple(self.gains)}.")
        if not 0 < self.bounds[0] <= self.bounds[1] < math.inf:
            raise InputError(f"The bounds on β must be positive and in order: {self.bounds}.")

    def step(self, memory: Memory, gap: float, elapsed: float) -> tuple[float, Memory]:
        """The new β and memory, after a `gap` that has held for `elapsed` periods."""
        low, high = map(math.log, self.bounds)
        # A half-life of one period keeps sampling noise out of the P and D terms.
        change = (gap - memory.smoothed) * (1 - 0.5**elapsed)
        smoothed = memory.smoothed + change
        fast = self.gains.proportional * smoothed + self.gains.derivative * change / elapsed
        # Anti-windup: the integral moves only as far as takes the output to a bound.
        integral = _clip(
            memory.integral + self.gains.integral * gap * elapsed,
            min(memory.integral, max(low, low - fast)),
            max(memory.integral, min(high, high - fast)),
        )
        beta = _clip(math.exp(_clip(integral + fast, low, high)), *self.bounds)
        return beta, Memory(integral, smoothed)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
