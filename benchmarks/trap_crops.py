"""The motion crops of trap_bursts as a data set: python -m benchmarks.trap_crops OUT_FOLDER"""

import csv
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import DATA
from surefoot.io.images.folders import Listing
from surefoot.traps.crops import crop
from surefoot.traps.survey import survey


def make_cards(name, out):
    """Lay a set out as cards. Gives the rows of its truth.csv."""
    runpy.run_path(DATA.parent / "make_cards.py")["make_cards"](DATA / "images" / name, out)
    with (out / "truth.csv").open() as table:
        return list(csv.DictReader(table))


def write_crop_set(out):
    """Write each frame's crop under the frame's own name, with the set's other files."""
    source = DATA / "images" / "trap_bursts"
    shutil.copytree(
        source, out, ignore=shutil.ignore_patterns("train", "test"), copy_function=shutil.copyfile
    )
    out.chmod(0o755)
    with (source / "metadata.csv").open() as table:
        rows = sorted(csv.DictReader(table), key=lambda row: Path(row["path"]).name)
    with tempfile.TemporaryDirectory() as cards:
        truth = sorted(make_cards("trap_bursts", Path(cards)), key=lambda row: row["sequence"])
        found = survey(Listing(Path(cards), [row["path"] for row in truth], []))
        for frame in found.frames:
            path = out / rows[frame["file"]]["path"]
            assert path.parent.name == truth[frame["file"]]["label"]
            path.parent.mkdir(parents=True, exist_ok=True)
            picture = crop(found.files[frame["file"]], frame["box"], frame["seconds"])
            picture.load(None).save(path, quality=95)


if __name__ == "__main__":
    write_crop_set(Path(sys.argv[1]))
