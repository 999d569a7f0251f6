"""A Camtrap DP 1.0.2 package: its descriptor, and the deployments, media and observations."""

import json
import logging
import mimetypes
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.export import deployments
from surefoot.io.export.deployments import Deployment
from surefoot.io.export.observations import Observations
from surefoot.io.images.boxes import ANIMAL, PERSON, VEHICLE, kind_of
from surefoot.io.images.videos import is_video
from surefoot.io.store.outputs import check_output, output_path
from surefoot.io.tables.files import write_table

SPECIFICATION = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
DESCRIPTOR = "datapackage.json"
# A table must have every field of its schema, in order.
FIELDS = {
    "deployments": deployments.FIELDS,
    "media": (
        *("mediaID", "deploymentID", "captureMethod", "timestamp", "filePath", "filePublic"),
        *("fileName", "fileMediatype", "exifData", "favorite", "mediaComments"),
    ),
    "observations": (
        *("observationID", "deploymentID", "mediaID", "eventID", "eventStart", "eventEnd"),
        *("observationLevel", "observationType", "cameraSetupType", "scientificName", "count"),
        *("lifeStage", "sex", "behavior", "individualID", "individualPositionRadius"),
        *("individualPositionAngle", "individualSpeed", "bboxX", "bboxY", "bboxWidth"),
        *("bboxHeight", "classificationMethod", "classifiedBy", "classificationTimestamp"),
        *("classificationProbability", "observationTags", "observationComments"),
    ),
}
TYPES = {ANIMAL: "animal", PERSON: "human", VEHICLE: "vehicle"}

Row = dict[str, Any]

log = logging.getLogger(__name__)


def write_package(
    seen: Observations, events: list[np.ndarray], taken: dict[Deployment, list[int]], folder: Path
) -> None:
    """Write the package into `folder`.

    Args:
        events: The rows of `seen` that form each event, in the order of time.
        taken: The rows that each deployment took.
    """
    for name in (DESCRIPTOR, *(f"{table}.csv" for table in FIELDS)):
        check_output(folder / name)
    places, names, stamps = [], [""] * len(seen.paths), [""] * len(seen.paths)
    for deployment, rows in taken.items():
        times = seen.times[rows].tolist()
        if place := _deployment(deployment, times):
            places.append(place)
            for row, time in zip(rows, times, strict=True):
                names[row] = place["deploymentID"]
                stamps[row] = _stamp(time, deployment) if time else place["deploymentStart"]
    if doubtful := [place["deploymentID"] for place in places if place.get("doubts")]:
        log.warning(
            "deployments.csv marks %s with timestampIssues, and deploymentComments says why.",
            some(doubtful),
        )
    tables = {
        "deployments": places,
        "media": [_media(seen, row, names[row], stamps[row]) for row in range(len(names))],
        "observations": _observations(seen, events, names, stamps),
    }
    for table, content in tables.items():
        columns = {field: [row.get(field) for row in content] for field in FIELDS[table]}
        write_table(columns, folder / f"{table}.csv")
    with output_path(folder / DESCRIPTOR) as scratch:
        descriptor = _descriptor(seen, places, title=folder.absolute().name)
        scratch.write_text(json.dumps(descriptor, indent=2), encoding="ascii")


def _stamp(time: datetime, deployment: Deployment) -> str:
    return time.replace(tzinfo=deployment.zone or UTC).isoformat(timespec="seconds")


def _deployment(deployment: Deployment, times: list[datetime | None]) -> Row | None:
    """Its period is that of its files, where the user gave none. None if it has neither."""
    known = [time for time in (*times, deployment.start, deployment.end) if time]
    name = deployment.cells["deploymentID"]
    if not known and times:
        raise InputError(f"The files of {name!r} have no capture time. Give its start and end.")
    if not known:
        return None
    doubts = {
        "The time zone is not known: times are the camera's clock.": deployment.zone is None,
        "Some files have no capture time, and carry the deployment's start.": None in times,
        "Some capture times lie outside the period.": any(map(deployment.seconds_outside, times)),
    }
    row: Row = {field: cell or None for field, cell in deployment.cells.items()} | {
        "latitude": deployment.latitude,
        "longitude": deployment.longitude,
        "deploymentStart": _stamp(deployment.start or min(known), deployment),
        "deploymentEnd": _stamp(deployment.end or max(known), deployment),
        "doubts": [doubt for doubt, holds in doubts.items() if holds],
    }
    if row["doubts"]:
        comments = " ".join([row["deploymentComments"] or "", *row["doubts"]]).strip()
        row |= {"timestampIssues": "true", "deploymentComments": comments}
    return row


def _media(seen: Observations, row: int, deployment: str, stamp: str) -> Row:
    path = PurePosixPath(seen.paths[row])
    family = "video" if is_video(path) else "image"
    guessed = mimetypes.guess_type(f"file{path.suffix}")[0] or ""
    # The schema forbids a path that starts with one of ./~ or that has two dots in a row.
    safe = re.sub(r"^[.~]|\.(?=\.)", lambda mark: f"%{ord(mark[0]):X}", str(path).lstrip("/"))
    return {
        "mediaID": f"m{row + 1}",
        "deploymentID": deployment,
        "captureMethod": "activityDetection",
        "timestamp": stamp,
        "filePath": safe,
        "filePublic": False,
        "fileName": path.name,
        "fileMediatype": guessed if guessed.startswith(family) else f"{family}/x-{path.suffix[1:]}",
        "mediaComments": "No capture time." if np.isnat(seen.times[row]) else None,
    }


def _observations(
    seen: Observations, events: list[np.ndarray], deployments: list[str], stamps: list[str]
) -> list[Row]:
    """One row for each event, followed by one for each of its files."""
    program = f"Surefoot {version('surefoot')}"

    def observation(rows: Sequence[int]) -> Row:
        first, by_person = rows[0], seen.by_person[rows].any()
        kind = "blank" if seen.empty[first] else TYPES[kind_of(seen.labels[first])]
        names = {"animal": seen.labels[first], "human": "Homo sapiens"}
        # An event is an animal's if any frame is, and blank only if every frame is.
        chance = (np.min if kind == "blank" else np.max)(seen.confidence[rows])
        return {
            "deploymentID": deployments[first],
            "eventStart": stamps[first],
            "eventEnd": stamps[rows[-1]],
            "observationType": kind,
            "scientificName": names.get(kind),
            "classificationMethod": "human" if by_person else "machine",
            "classifiedBy": None if by_person else program,
            "classificationProbability": None if by_person else round(float(chance), 4),
        }

    content = []
    for number, rows in enumerate(events, 1):
        event = {"eventID": f"e{number}"}
        # Blank frames within an animal's burst belong to its event, but do not make it.
        making = rows if seen.empty[rows].all() else rows[~seen.empty[rows]]
        span = {"eventStart": stamps[rows[0]], "eventEnd": stamps[rows[-1]]}
        level = {"observationID": f"e{number}", "observationLevel": "event"}
        content.append(observation(making.tolist()) | event | span | level)
        for row in rows.tolist():
            level = {"observationID": f"m{row + 1}", "observationLevel": "media"}
            media = {"mediaID": f"m{row + 1}", **_box(seen, row)}
            content.append(observation([row]) | event | level | media)
    return content


def _box(seen: Observations, row: int) -> Row:
    box = seen.boxes[row].astype(float).clip(0, 1).round(4)
    if seen.empty[row] or not (box[2:] > 0).all():
        return {}
    return dict(zip(("bboxX", "bboxY", "bboxWidth", "bboxHeight"), box.tolist(), strict=True))


def _descriptor(seen: Observations, places: list[Row], title: str) -> dict[str, Any]:
    names = {name for name in set(seen.labels[~seen.empty]) if kind_of(name) == ANIMAL}
    if any(kind_of(name) == PERSON for name in set(seen.labels)):
        names.add("Homo sapiens")
    points = sorted({(place["longitude"], place["latitude"]) for place in places})
    return {
        "profile": f"{SPECIFICATION}/camtrap-dp-profile.json",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "contributors": [{"title": "Surefoot", "role": "contributor"}],
        "project": {
            "title": title,
            "samplingDesign": "opportunistic",
            "captureMethod": ["activityDetection"],
            "individualAnimals": False,
            "observationLevel": ["media", "event"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": points},
        "temporal": {
            "start": min(place["deploymentStart"] for place in places)[:10],
            "end": max(place["deploymentEnd"] for place in places)[:10],
        },
        "taxonomic": [{"scientificName": name} for name in sorted(names)],
        "resources": [
            {
                "name": table,
                "path": f"{table}.csv",
                "profile": "tabular-data-resource",
                "format": "csv",
                "mediatype": "text/csv",
                "encoding": "utf-8",
                "schema": f"{SPECIFICATION}/{table}-table-schema.json",
            }
            for table in FIELDS
        ],
    }
