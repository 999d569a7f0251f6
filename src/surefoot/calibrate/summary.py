"""What a run of calibration did."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from surefoot.calibrate.base import Calibrator
from surefoot.calibrate.prior_shift import PriorShift
from surefoot.calibrate.temperature import Temperature


@dataclass(frozen=True)
class Summary:
    """The fitted calibrator, and what was written. A field that does not apply is None.

    Attributes:
        method: The calibrator that was applied: under `auto`, the one that it chose.
        cross_validated_nll: By each method that `auto` tried.
        prior: The class shares that `prior-shift` corrected to.
        not_written: The input's columns that the format of `output` has no room for.
        rows_needed: The fewest labelled rows that can support the conformal coverage.
    """

    method: str
    temperature: float | None
    cross_validated_nll: dict[str, float] | None
    prior: dict[str, float] | None
    rows: int
    output: Path | None
    saved: Path | None
    not_written: list[str]
    mean_set_size: float | None
    rows_needed: int | None

    @classmethod
    def of(cls, calibrator: Calibrator, **written: Any) -> Self:
        chosen, prior = getattr(calibrator, "chosen_", calibrator), None
        if isinstance(chosen, PriorShift):
            names = chosen.classes_ or map(str, range(chosen.n_classes_))
            prior = dict(zip(names, chosen.prior_.tolist(), strict=True))
        return cls(
            method=chosen.name,
            temperature=chosen.temperature_ if isinstance(chosen, Temperature) else None,
            cross_validated_nll=getattr(calibrator, "losses_", None) or None,
            prior=prior,
            **written,
        )
