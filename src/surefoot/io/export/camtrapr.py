"""A record table with the columns of camtrapR's recordTable, and some more."""

from pathlib import Path, PurePosixPath

import numpy as np

from surefoot.io.export.observations import Observations
from surefoot.io.tables.files import write_table


def write_records(seen: Observations, detections: list[np.ndarray], output: Path) -> None:
    """Write a row for each detection, which is some rows of `seen` in the order of time."""
    first = np.array([rows[0] for rows in detections], int)
    last = np.array([rows[-1] for rows in detections], int)
    cameras, species = seen.cameras[first], seen.labels[first]
    starts = seen.times[first].tolist()
    seconds = np.zeros(len(first))
    follows = (cameras[1:] == cameras[:-1]) & (species[1:] == species[:-1])
    since = (seen.times[first][1:] - seen.times[last][:-1]) / np.timedelta64(1, "s")
    seconds[1:][follows] = since[follows]
    files = [PurePosixPath(seen.paths[row]) for row in first]
    columns = {
        "Station": cameras.tolist(),
        "Species": species.tolist(),
        "DateTimeOriginal": starts,
        "Date": [time and time.date() for time in starts],
        "Time": [time and time.time() for time in starts],
        "delta.time.secs": [None if np.isnan(gap) else int(gap) for gap in seconds],
        "delta.time.mins": (seconds / 60).round(1),
        "delta.time.hours": (seconds / 3600).round(1),
        "delta.time.days": (seconds / 86400).round(1),
        "Directory": [(seen.root / file.parent).as_posix() for file in files],
        "FileName": [file.name for file in files],
        "n_images": [len(rows) for rows in detections],
        "DateTimeEnd": seen.times[last].tolist(),
        "Confidence": [round(seen.confidence[rows].max(), 4) for rows in detections],
        "LabelledBy": ["person" if seen.by_person[rows].any() else "model" for rows in detections],
    }
    write_table(columns, output)
