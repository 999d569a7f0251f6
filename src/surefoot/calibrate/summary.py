"""What a run of calibration did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from surefoot.calibrate.base import Calibrator
from surefoot.calibrate.conformal import Conformal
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
        coverage: The rate at which the conformal sets hold the label.
        set_sizes: How many rows have a set of 0 classes, of 1, and so on.
        rows_needed: The fewest labelled rows that can support that coverage.
        read_as: Which columns were read as what.
    """

    method: str
    temperature: float | None
    cross_validated_nll: dict[str, float] | None
    prior: dict[str, float] | None
    rows: int
    output: Path | None = None
    saved: Path | None = None
    not_written: Sequence[str] = ()
    coverage: float | None = None
    mean_set_size: float | None = None
    set_sizes: Sequence[int] | None = None
    rows_needed: int | None = None
    warnings: Sequence[str] = ()
    read_as: Sequence[str] = ()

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

    def with_sets(self, conformal: Conformal, members: np.ndarray, warnings: Sequence[str]) -> Self:
        """With the (N, C) sets that `conformal` gave, and what its fit warned of."""
        sizes = members.sum(axis=1)
        return replace(
            self,
            coverage=conformal.coverage,
            mean_set_size=float(sizes.mean()),
            set_sizes=np.bincount(sizes).tolist(),
            rows_needed=conformal.rows_needed,
            warnings=warnings,
        )
