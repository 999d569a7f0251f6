"""Post-hoc calibrators and conformal sets."""

import os
from pathlib import Path

from surefoot.calibrate.base import Calibrator
from surefoot.calibrate.temperature import Temperature
from surefoot.errors import choose
from surefoot.part import Part

__all__ = ["CALIBRATORS", "Calibrator", "Temperature", "from_part", "load"]

CALIBRATORS: dict[str, type[Calibrator]] = {member.name: member for member in (Temperature,)}


def from_part(part: Part) -> Calibrator:
    """Rebuild any calibrator from its stored form."""
    return choose(CALIBRATORS, part.kind, "calibrator").from_part(part)


def load(path: str | os.PathLike[str]) -> Calibrator:
    """Read a calibrator that `save` wrote."""
    from surefoot.io.parts import load_file

    return from_part(load_file(path))


def is_saved(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a safetensors file, as `save` writes, whatever its name."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(9)[5:] == b"\0\0\0{"  # the top of a 64-bit length, then JSON
