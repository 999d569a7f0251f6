"""A run in the formats that camera-trap tools read."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surefoot._utils.labels import some
from surefoot.errors import InputError, choose
from surefoot.io.export.camtrap_dp import DESCRIPTOR, write_package
from surefoot.io.export.camtrapr import write_records
from surefoot.io.export.deployments import read_deployments
from surefoot.io.export.megadetector import write_megadetector
from surefoot.io.export.observations import Observations
from surefoot.io.paths import Skipped
from surefoot.io.store.outputs import check_output
from surefoot.io.tables.files import check_table_path
from surefoot.traps.bursts import camera_names
from surefoot.traps.records import INDEPENDENCE, detections

FORMATS = ("records", "camtrap-dp", "megadetector")


@dataclass(frozen=True)
class FormatExport:
    """What an export in one of `FORMATS` wrote.

    Attributes:
        rows: How many files it covers.
        detections: How many independent detections they hold.
        untimed: How many of the files that are not background have no capture time.
        unchecked: How many files are marked to check, and have not been.
        skipped: The rows that were left out.
    """

    format: str
    output: Path
    rows: int
    detections: int
    untimed: int
    unchecked: int
    skipped: list[Skipped]


def export_as(
    predictions: Path,
    format: str,
    output: Path,
    *,
    independence: float = INDEPENDENCE,
    deployments: Path | None = None,
    images: Path | None = None,
) -> FormatExport:
    """Write a table of predictions, with any edits, in one of `FORMATS`.

    Args:
        output: A file, or for "camtrap-dp" a folder.
        independence: The minutes without a species after which it counts again.
        deployments: For "camtrap-dp", a table of each camera's place and period.
    """
    choose(dict.fromkeys(FORMATS), format, "format")
    if not 0 <= independence < math.inf:
        raise InputError(f"--independence is {independence:g}. Give minutes, such as 30.")
    if format == "camtrap-dp":
        output = output.parent if output.name == DESCRIPTOR else output
        check_output(output / "deployments.csv", [deployments])
    else:
        (check_table_path if format == "records" else check_output)(output, [predictions])
    seen = Observations.read(predictions, images, camera_names)
    found = _detections(seen, seen.cameras, independence)
    if format == "records":
        write_records(seen, found, output)
    elif format == "megadetector":
        write_megadetector(seen, output)
    elif deployments is None:
        raise InputError(
            "camtrap-dp needs --deployments: a table with the columns camera, latitude, longitude "
            f"and timezone, and a row for each of {some(sorted(set(seen.cameras)))}."
        )
    else:
        taken = read_deployments(deployments, seen.cameras, seen.times)
        places = np.zeros(len(seen.paths), int)
        for number, rows in enumerate(taken.values()):
            places[rows] = number
        found = _detections(seen, places, independence)
        write_package(seen, _events(seen, found, places), taken, output)
    untimed, unchecked = int(np.isnat(seen.times[~seen.empty]).sum()), int(seen.check.sum())
    return FormatExport(
        format, output, len(seen.paths), len(found), untimed, unchecked, seen.left_out
    )


def _detections(seen: Observations, places: np.ndarray, minutes: float) -> list[np.ndarray]:
    (rows,) = np.nonzero(~seen.empty)
    found = detections(
        places[rows], seen.labels[rows], seen.times[rows], minutes, seen.bursts[rows]
    )
    return [rows[some] for some in found]


def _events(seen: Observations, found: list[np.ndarray], places: np.ndarray) -> list[np.ndarray]:
    """The detections with their bursts' empty frames, and then each wholly empty burst."""
    bursts = list(zip(places.tolist(), seen.bursts.tolist(), strict=True))
    blanks = defaultdict(list)
    for row in np.flatnonzero(seen.empty).tolist():
        blanks[bursts[row]].append(row)
    events = [
        [*rows.tolist(), *(blank for row in rows for blank in blanks.pop(bursts[row], ()))]
        for rows in found
    ]
    ordered = (np.array(sorted(rows)) for rows in (*events, *blanks.values()))
    return [rows[np.argsort(seen.times[rows], kind="stable")] for rows in ordered]
