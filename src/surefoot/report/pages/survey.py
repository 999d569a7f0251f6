"""What the report of a camera-trap run adds: detections by species and camera, and by hour."""

from collections import Counter

import numpy as np

from surefoot.classifier.results import Predictions
from surefoot.report import plots
from surefoot.report.parts import Plot, Section, Table
from surefoot.traps.records import INDEPENDENCE, independent_detections


def sections(predictions: Predictions) -> list[Section]:
    """Nothing, unless the run was of camera-trap cards and found something."""
    if not (frames := predictions.frames):
        return []
    species = np.array(predictions.labels)
    rows = np.flatnonzero(species != predictions.origin.get("background"))
    if not len(rows):
        return []
    cameras, species, times = frames["camera"][rows], species[rows], frames["capture_time"][rows]
    starts = independent_detections(cameras, species, times, bursts=frames["burst"][rows])
    cameras, species, times = cameras[starts], species[starts], times[starts]
    totals = Counter(species.tolist())

    def where(name: str) -> str:
        found = Counter(cameras[species == name].tolist()).most_common()
        return ", ".join(f"{camera}\N{NO-BREAK SPACE}({number:,})" for camera, number in found)

    table = Table.of(
        ["Species", "By camera", "Detections"],
        ([name, where(name), f"{total:,}"] for name, total in totals.most_common()),
        text=2,
    )
    text = (
        f"A new detection starts {INDEPENDENCE:g} minutes after the last photo of that species at "
        "that camera. These count the labels as they stand, mistakes included."
    )
    found = [Section("Detections by species and camera", text, [table])]
    timed = ~np.isnat(times)
    hours = times.astype("M8[h]").astype(np.int64) % 24
    by_hour = {
        name: np.bincount(hours[own], minlength=24)
        for name, _ in totals.most_common(plots.MAX_BARS)
        if (own := timed & (species == name)).any()
    }
    if not by_hour:
        return [*found, Section("Activity by hour", "These photos hold no capture times.")]
    text = "Detections in each hour. A species’ busiest hour has the largest dot."
    if not timed.all():
        text += f" {np.count_nonzero(~timed):,} have no capture time, and are left out."
    plot = Plot.of("Each species’ detections by hour", plots.activity, by_hour, rows=len(by_hour))
    return [*found, Section("Activity by hour", text, [plot])]
