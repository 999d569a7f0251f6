"""Post-hoc calibrators and conformal sets."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surefoot._utils.part import Part
from surefoot.calibrate.auto import Auto
from surefoot.calibrate.base import Calibrator
from surefoot.calibrate.conformal import Conformal
from surefoot.calibrate.dac import DistanceAware
from surefoot.calibrate.density import DensityRatio
from surefoot.calibrate.histogram import Histogram
from surefoot.calibrate.isotonic import Isotonic, MulticlassIsotonic
from surefoot.calibrate.platt import Platt
from surefoot.calibrate.prior_shift import PriorShift
from surefoot.calibrate.sals import match_range
from surefoot.calibrate.scaling import BiasCorrectedTemperature, Spline, Vector
from surefoot.calibrate.temperature import Temperature
from surefoot.errors import choose

if TYPE_CHECKING:
    from surefoot.calibrate.wrapper import CalibratedClassifier

__all__ = [
    "CALIBRATORS",
    "Auto",
    "BiasCorrectedTemperature",
    "CalibratedClassifier",
    "Calibrator",
    "Conformal",
    "DensityRatio",
    "DistanceAware",
    "Histogram",
    "Isotonic",
    "MulticlassIsotonic",
    "Platt",
    "PriorShift",
    "Spline",
    "Temperature",
    "Vector",
    "create",
    "from_part",
    "is_saved",
    "load",
    "match_range",
]

CALIBRATORS: dict[str, type[Calibrator]] = {
    member.name: member
    for member in (
        Auto,
        Temperature,
        Spline,
        BiasCorrectedTemperature,
        Vector,
        Platt,
        Histogram,
        Isotonic,
        MulticlassIsotonic,
        DensityRatio,
        PriorShift,
    )
}


def create(name: str = "auto") -> Calibrator:
    """A new calibrator, by the name that `--method` takes."""
    return choose(CALIBRATORS, name, "calibrator")()


def from_part(part: Part) -> Calibrator:
    """Rebuild any calibrator from its stored form."""
    return choose(CALIBRATORS, part.kind, "calibrator").from_part(part)


def load(path: str | os.PathLike[str]) -> Calibrator:
    """Read a calibrator that `save` wrote."""
    from surefoot.io.store.parts import load_file

    return from_part(load_file(path))


def is_saved(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a safetensors file, as `save` writes, whatever its name."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(9)[5:] == b"\0\0\0{"  # the top of a 64-bit length, then JSON


def __getattr__(name: str) -> Any:
    if name == "CalibratedClassifier":  # scikit-learn takes a second to import
        from surefoot.calibrate.wrapper import CalibratedClassifier

        return CalibratedClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
