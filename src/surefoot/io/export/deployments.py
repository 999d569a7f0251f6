"""The user's table of where and when each camera stood, as Camtrap DP's deployments."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

import dateutil.parser
import numpy as np

from surefoot._utils.labels import as_number, label_key, some
from surefoot.errors import InputError
from surefoot.io.tables.files import open_table
from surefoot.io.tables.table import Table

CAMERAS = ("deploymentID", "camera", "station", "locationName", "locationID", "cameraID", "site")
LATITUDES, LONGITUDES = ("latitude", "lat"), ("longitude", "lon", "long", "lng")
STARTS = ("deploymentStart", "start", "start_date", "setup_date")
ENDS = ("deploymentEnd", "end", "end_date", "retrieval_date")
ZONES = ("timezone", "utc_offset", "tz")
FIELDS = (
    *("deploymentID", "locationID", "locationName", "latitude", "longitude"),
    *("coordinateUncertainty", "deploymentStart", "deploymentEnd", "setupBy", "cameraID"),
    *("cameraModel", "cameraDelay", "cameraHeight", "cameraDepth", "cameraTilt", "cameraHeading"),
    *("detectionDistance", "timestampIssues", "baitUse", "featureType", "habitat"),
    *("deploymentGroups", "deploymentTags", "deploymentComments"),
)
DECIMALS = ("cameraHeight", "cameraDepth", "detectionDistance")
# The parser would take what is missing from today.
_WHOLE_DATE = re.compile(r"\d{4}\W\w+\W\d|\w+\W+\w+\W+\d{4}")
_YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-]\d{4}")


@dataclass(frozen=True, eq=False)
class Deployment:
    """One camera at one place.

    Attributes:
        cells: Its row, by Camtrap DP's field, as far as the user gave it.
        start: By the camera's clock, like `end`. None if the table does not say.
        zone: That clock's time zone, if the table says.
    """

    cells: dict[str, str]
    latitude: float
    longitude: float
    start: datetime | None
    end: datetime | None
    zone: tzinfo | None

    def seconds_outside(self, moment: datetime | None) -> float:
        """How far a time lies from its period."""
        if moment is None:
            return 0
        early, late = (self.start or moment) - moment, moment - (self.end or moment)
        return max(early.total_seconds(), late.total_seconds(), 0)


def read_deployments(
    path: Path, cameras: np.ndarray, times: np.ndarray
) -> dict[Deployment, list[int]]:
    """Every deployment, with the rows of the files that it took."""
    table = open_table(path, (CAMERAS, LATITUDES, LONGITUDES))
    columns = [name for name in map(table.find, CAMERAS) if name]
    if not columns:
        raise InputError(f"{path} has no column 'camera'. It has {some(table.names)}.")
    folders = sorted(set(cameras))
    matches = {column: _rows_of(folders, table.text(column)) for column in columns}
    column = max(columns, key=lambda name: sum(map(bool, matches[name].values())))
    if absent := [camera for camera, rows in matches[column].items() if not rows]:
        raise InputError(f"{path} has no row for the cameras {some(absent)}. Add one for each.")
    deployments = _deployments(table, column)
    taken: dict[Deployment, list[int]] = {deployment: [] for deployment in deployments}
    for camera, rows in matches[column].items():
        if len(rows) > 1 and not all(deployments[row].start for row in rows):
            raise InputError(
                f"{path} has several rows for {camera!r}. Give each its start and end."
            )
    for row, (camera, moment) in enumerate(zip(cameras, times.tolist(), strict=True)):
        options = [deployments[index] for index in matches[column][camera]]
        taken[min(options, key=lambda one: one.seconds_outside(moment))].append(row)
    return taken


def _rows_of(cameras: list[str], names: list[str]) -> dict[str, list[int]]:
    """A name means a camera's whole folder, or else the only part of it that the table names."""
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[_key(name.replace("\\", "/"))].append(row)
    found = {camera: rows.get(_key(camera), []) for camera in cameras}
    for camera in (camera for camera in cameras if not found[camera]):
        parts = {_key(part) for part in camera.split("/")} & rows.keys()
        found[camera] = rows[parts.pop()] if len(parts) == 1 else []
    return found


def _key(name: str) -> str:
    # Spreadsheets drop leading zeros.
    return label_key(name).lstrip("0")


def _deployments(table: Table, camera_column: str) -> list[Deployment]:
    def column(*names: str) -> list[str]:
        found = table.find(*names)
        return [cell.strip() for cell in table.text(found)] if found else [""] * len(table)

    given = {field: column(field) for field in FIELDS}
    others = (column(*names) for names in (LATITUDES, LONGITUDES, STARTS, ENDS, ZONES))
    day_first = _day_first(column(*STARTS) + column(*ENDS))
    deployments, counts = [], Counter[str]()
    for row, (camera, latitude, longitude, start, end, zone) in enumerate(
        zip(column(camera_column), *others, strict=True)
    ):
        cells = {field: values[row] for field, values in given.items()}
        cells |= {field: cells[field].replace(",", ".") for field in DECIMALS}
        counts[name := cells["deploymentID"] or camera] += 1
        cells["deploymentID"] = name if counts[name] == 1 else f"{name} ({counts[name]})"
        cells["locationName"] = cells["locationName"] or ("" if cells["locationID"] else camera)
        try:
            first = _moment(start, time.min, day_first)
            last = _moment(end, time(23, 59, 59), day_first)
            clock = _zone(zone) or next((t.tzinfo for t in (first, last) if t and t.tzinfo), None)
            place = _degrees(latitude, "latitude", 90), _degrees(longitude, "longitude", 180)
            first, last = _on_clock(first, clock), _on_clock(last, clock)
            if first and last and last < first:
                raise ValueError("it ends before it starts")
        except ValueError as error:
            raise InputError(f"{table.path}, in the row of {camera!r}: {error}.") from error
        deployments.append(Deployment(cells, *place, first, last, clock))
    return deployments


def _degrees(cell: str, name: str, limit: int) -> float:
    value = as_number(cell.replace(",", ".").replace("−", "-").removesuffix("°"))
    if value is None or not -limit <= value <= limit:
        raise ValueError(f"the {name} {cell!r} is not in decimal degrees, such as -12.345")
    return value


def _day_first(cells: list[str]) -> bool | None:
    """Whether dates such as 04/05/2024 start with the day, if some date in the table shows it."""
    dates = [date for date in map(_YEAR_LAST.match, cells) if date]
    shown = {int(date[1]) > 12 for date in dates if max(int(date[1]), int(date[2])) > 12}
    return shown.pop() if len(shown) == 1 else None


def _moment(cell: str, hour: time, day_first: bool | None) -> datetime | None:
    """A day without a time stands for that `hour` of it."""
    if not cell:
        return None
    year_last = _YEAR_LAST.match(cell)
    try:
        if (year_last and day_first is None) or not _WHOLE_DATE.match(cell):
            raise ValueError
        moment = dateutil.parser.parse(cell, dayfirst=bool(year_last and day_first))
    except (OverflowError, ValueError):
        raise ValueError(f"write {cell!r} as 2024-05-31 or 2024-05-31 14:30:00") from None
    return moment if ":" in cell else datetime.combine(moment, hour)


def _zone(cell: str) -> tzinfo | None:
    if cell.upper() in ("", "Z", "UTC", "GMT"):
        return UTC if cell else None
    try:
        if offset := re.fullmatch(r"(?i)(?:UTC|GMT)? ?([+-]?)(\d\d?)(?::?(\d\d))?", cell):
            sign, hours, minutes = offset.groups()
            return datetime.strptime(f"{sign or '+'}{hours:0>2}{minutes or '00'}", "%z").tzinfo
        return ZoneInfo(cell)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"the time zone {cell!r} is not like -05:00 or America/Panama") from None


def _on_clock(moment: datetime | None, clock: tzinfo | None) -> datetime | None:
    if moment is None or moment.tzinfo is None:
        return moment
    return moment.astimezone(clock).replace(tzinfo=None)
