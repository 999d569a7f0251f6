"""For each source repository, the labelled images in a clone of it."""

import csv
from collections.abc import Iterator
from pathlib import Path

from recipes.data.sampling import Photo


def magnetic_tiles(clone: Path) -> Iterator[Photo]:
    """A tile's exposures have serial numbers that lie close together."""
    gap = 150
    labels = {"Free": "no_defect", "Blowhole": "blowhole", "Break": "break", "Crack": "crack"}
    labels |= {"Fray": "fray", "Uneven": "uneven_grinding"}
    files = sorted((int(f.stem.split("_")[-1]), f) for f in clone.glob("MT_*/Imgs/*.jpg"))
    first = last = -gap - 1
    for number, file in files:
        first, last = number if number - last > gap else first, number
        yield Photo(file, labels[file.parts[-3].removeprefix("MT_")], str(first), str(first))


def reef_fish(clone: Path) -> Iterator[Photo]:
    """Files are named fish_TRACK_NUMBER. Tracks with the same last four digits share a scene."""
    species = [
        "Dascyllus_reticulatus",
        "Plectroglyphidodon_dickii",
        "Chromis_chrysura",
        "Amphiprion_clarkii",
        "Chaetodon_lunulatus",
        "Chaetodon_trifascialis",
        "Myripristis_kuntee",
        "Acanthurus_nigrofuscus",
        "Hemigymnus_fasciatus",
        "Neoniphon_sammara",
    ]
    for number, label in enumerate(species, 1):
        for file in clone.glob(f"fish_image/fish_{number:02}/*.png"):
            track = file.stem.split("_")[1]
            yield Photo(file, label, track[-4:], track)


def lung_ultrasound(clone: Path) -> Iterator[Photo]:
    """Every fourth frame from the start of each clip under 4 MiB."""
    labels = {"regular": "healthy_lung", "COVID-19": "covid-19"}
    labels |= {"Bacterial pneumonia": "bacterial_pneumonia", "Viral pneumonia": "viral_pneumonia"}
    rows = {row["Filename"]: row for row in _rows(clone / "data/dataset_metadata.csv")}
    for file in clone.glob("data/pocus_videos/*/*.*"):
        if file.stat().st_size < 4 * 2**20:
            row = rows[file.stem]
            patient = f"{row['Source ID']}-{row['Patient ID / Name']}"
            for frame in range(0, 32, 4):
                yield Photo(file, labels[row["Label"]], patient, file.stem, frame)


def hive_bees(clone: Path) -> Iterator[Photo]:
    """Files are named VIDEO_NUMBER. The one queenless hive cannot be split, so is left out."""
    labels = {
        "healthy": "healthy",
        "hive being robbed": "being_robbed",
        "ant problems": "troubled_by_ants",
        "Varroa, Small Hive Beetles": "infested_with_varroa_mites",
        "few varrao, hive beetles": "infested_with_varroa_mites",
    }
    for row in _rows(clone / "Data/bee_data.csv"):
        if label := labels.get(row["health"]):
            file = clone / "Data/bee_imgs" / row["file"]
            yield Photo(file, label, f"{row['zip code']}-{row['date']}", file.stem.split("_")[0])


def _rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="latin-1", newline="") as file:
        return list(csv.DictReader(file))
