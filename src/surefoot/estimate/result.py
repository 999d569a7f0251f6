"""What an estimator returns."""

from dataclasses import dataclass
from typing import Self

from surefoot._utils.notebook import Displayed
from surefoot.metrics.intervals import wilson

Z90 = 1.6448536269514722  # the normal quantile that leaves 5% on each side
UNCHECKED = (
    "Nothing checks this estimate: scores can be sure and wrong. Give labelled scores as "
    "--reference, or label a sample of these rows with --draw-audit."
)


@dataclass(frozen=True)
class ClassChange:
    """A class that is predicted clearly more or less often than expected. Shares are fractions."""

    name: str
    expected: float
    predicted: float


@dataclass(frozen=True)
class Evidence:
    """What an estimate rests on.

    Attributes:
        confidence: The mean confidence, after calibration on the reference if there is one.
        dispersity: The entropy of the predicted classes, from 0 (one class) to 1 (an even spread).
        reference_confidence: The same for the reference, or None without one.
        reference_dispersity: Likewise.
        grew: The classes predicted more often than expected, the largest change first.
        shrank: Those predicted less often.
        cause: "none", "class mix", "shift", "collapse" or "unclear"; "measured" if labels of these
            very rows back the estimate; "unchecked" if no labels do at all.
        reason: The same finding in plain words.
    """

    confidence: float | None = None
    dispersity: float | None = None
    reference_confidence: float | None = None
    reference_dispersity: float | None = None
    grew: tuple[ClassChange, ...] = ()
    shrank: tuple[ClassChange, ...] = ()
    cause: str = "none"
    reason: str = ""


@dataclass(frozen=True)
class Estimate(Displayed):
    """An accuracy and its 90% interval, as fractions."""

    value: float
    low: float
    high: float
    evidence: Evidence | None = None

    @classmethod
    def of_proportion(cls, value: float, rows: float) -> Self:
        """`value` with the Wilson interval of a proportion seen in `rows` trials."""
        value = min(max(float(value), 0.0), 1.0)
        low, high = (float(wilson(value, rows, z)) for z in (-Z90, Z90))
        return cls(value, min(low, value), max(high, value))

    @property
    def unchecked(self) -> bool:
        """Whether nothing checks the estimate. Every summary then gives the reason first."""
        return self.evidence is not None and self.evidence.cause == "unchecked"

    def bounds(self) -> dict[str, float]:
        """The three numbers, as `estimated_accuracy` holds them in JSON."""
        return {"value": self.value, "low": self.low, "high": self.high}

    def __str__(self) -> str:
        return f"{self.value:.1%} (90% interval {self.low:.1%} to {self.high:.1%})"
