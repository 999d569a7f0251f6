"""Camera traps and inspection: python -m benchmarks.camera_traps PART

accuracy    frames, sequences, the estimate and lost animals, on the cards of both trap sets
layouts     the same at 4 shots, on other cards made of trap_bursts' frames
inspection  how often --target-recall is met, on folders with a background class
speed       --camera-trap against the plain run, from an empty cache, on small and full-size photos
memory      peak memory at 10,000 and 100,000 frames
"""

import csv
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.harness import DATA, print_table
from benchmarks.trap_crops import make_cards
from recipes.head import weights_without
from surefoot import Classifier

TEMPLATE = "a camera trap photo of a {}."
SEEDS = range(3)
FIGURES = (
    *("Frames right", "Animal sequences right", "Estimate", "Interval covers"),
    *("Sequences lost", "Stated as missed", "Empty frames to check"),
)


def unseen(name):
    """Give the default head weights whose fit never saw this set."""
    return mock.patch("surefoot.adapt.default.head.shipped", lambda: weights_without(name))


def graded(cards, truth, examples, **options):
    """One run on cards/test, at a target recall of 0.98, as the numbers behind FIGURES."""
    truth = {row["path"].removeprefix("test/"): row for row in truth}
    classes = None if examples else sorted({row["label"] for row in truth.values()})
    made = Classifier(template=TEMPLATE, camera_trap=True).classify(
        cards / "test", examples, classes=classes, target_recall=0.98, **options
    )
    true, labels = np.array([truth[path]["label"] for path in made.paths]), np.array(made.labels)
    sequences, right, lost = defaultdict(list), [], []
    for row, path in enumerate(made.paths):
        sequences[truth[path]["sequence"]].append(row)
    for rows in sequences.values():
        if species := set(true[rows]) - {"empty"}:
            votes = Counter(label for label in labels[rows] if label != "empty").most_common(1)
            right.append(bool(votes) and votes[0][0] in species)
            lost.append(not votes and not made.check[rows].any())
    accuracy, estimate = np.mean(true == labels), made.estimated_accuracy
    to_check = made.check[true == "empty"].mean() if "empty" in true else np.nan
    covered = estimate.low <= accuracy <= estimate.high
    return (
        accuracy,
        np.mean(right),
        estimate.value,
        covered,
        np.mean(lost),
        made.missed.value,
        to_check,
    )


def summary(runs):
    cells = [f"{100 * mean:.1f}" for mean in np.mean(runs, axis=0)]
    cells[3] = f"{sum(run[3] for run in runs)} of {len(runs)}"
    return [cell.replace("nan", "") for cell in cells]


def over_seeds(cards, truth, shots, **options):
    files = [cards / f"shots-{shots}-seed-{seed}.csv" for seed in SEEDS] if shots else [None]
    return summary([graded(cards, truth, file, **options) for file in files])


def accuracy(scratch):
    def rows():
        for name in ("trap_bursts", "trap_night"):
            truth = make_cards(name, cards := scratch / name)
            with unseen(name):
                for shots in (0, 1, 4, 16):
                    yield name, shots, *over_seeds(cards, truth, shots)
                for shots in (4, 16):
                    with_boxes = over_seeds(cards, truth, shots, boxes=cards / "boxes.json")
                    yield f"{name}, with boxes", shots, *with_boxes

    print_table(["Cards", "Shots", *FIGURES], rows())


def short_bursts(cards, truth):
    """Cut the test sequences into bursts of three, hours apart. Some are then wholly empty."""
    cameras, with_time = (
        defaultdict(list),
        runpy.run_path(DATA.parent / "make_cards.py")["with_time"],
    )
    for row in truth:
        if row["path"].startswith("test/"):
            cameras[row["sequence"]].append(row)
    for rows in cameras.values():
        for index, row in enumerate(rows):
            burst, place = divmod(index + -len(rows) % 3, 3)
            moment = datetime(2024, 5, 1) + timedelta(hours=burst, seconds=place)
            file = cards / row["path"]
            file.write_bytes(with_time(without_time(file.read_bytes()), moment))
            row["sequence"] += f" {burst}"


def no_exif(cards, truth):
    for file in cards.rglob("*.JPG"):
        file.write_bytes(without_time(file.read_bytes()))


def loose_examples(cards, truth):
    """Each example alone in a folder, without its burst."""
    for seed in SEEDS:
        table = cards / f"shots-4-seed-{seed}.csv"
        lines = ["path,label"]
        for number, row in enumerate(csv.DictReader(table.read_text().splitlines())):
            (folder := cards / f"loose-{seed}-{number}").mkdir()
            shutil.copyfile(cards / row["path"], folder / "example.jpg")
            lines.append(f"{folder.name}/example.jpg,{row['label']}")
        table.write_text("\n".join(lines))


def without_time(jpeg):
    return jpeg[:2] + jpeg[4 + int.from_bytes(jpeg[4:6]) :]


def layouts(scratch):
    def rows():
        for change in (short_bursts, no_exif, loose_examples):
            truth = make_cards("trap_bursts", cards := scratch / change.__name__)
            change(cards, truth)
            yield change.__name__.replace("_", " "), *over_seeds(cards, truth, 4)

    with unseen("trap_bursts"):
        print_table(["Cards", *FIGURES], rows())


def inspection(scratch, draws=20):
    """Examples are drawn afresh from each set's train half."""

    def row(name, background, shots, target):
        root, runs = DATA / "images" / name, []
        template = json.loads((root / "set.json").read_text())["template"]
        for rng in map(np.random.default_rng, range(draws)):
            examples = {
                str(file): folder.name
                for folder in sorted((root / "train").iterdir())
                for file in rng.permutation(sorted(folder.iterdir()))[:shots]
            }
            classifier = Classifier(template=template, background=background)
            with unseen(name):
                made = classifier.classify(root / "test", examples, target_recall=target)
            faulty = np.array([Path(path).parent.name != background for path in made.paths])
            passed = np.array(made.labels) == background
            lost = np.mean((passed & ~made.check)[faulty])
            covered = made.missed.low <= lost <= made.missed.high
            shares = made.check.mean(), made.check[passed].mean(), np.mean(~passed | made.check)
            runs.append((lost <= 1 - target, lost, made.missed.value, covered, *shares))
        return name, shots, target, *(f"{100 * mean:.1f}" for mean in np.mean(runs, axis=0))

    header = ["Set", "Shots", "Target", "Draws that meet it", "Missed", "Stated", "Interval covers"]
    header += ["To check, of all", "Of those called background", "Checked or called a fault"]
    backgrounds = {"solar_thermal": "no_anomaly", "coffee_leaves": "healthy"}
    cases = [(*pair, shots, 0.95) for pair in backgrounds.items() for shots in (16, 4)]
    print_table(header, (row(*case) for case in cases))


def command(cache, *arguments):
    """The seconds, CPU seconds and peak megabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "surefoot", *map(str, arguments)],
        env=os.environ | {"SUREFOOT_CACHE": str(cache)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def speed(scratch):
    """Each run starts from a cache with the compiled encoders and the prompts, and no images."""
    truth = make_cards("trap_bursts", cards := scratch / "cards")
    options = ["--classes", ",".join({row["label"] for row in truth}), "-o", scratch / "out.csv"]
    command(
        scratch / "cache", "classify", min((cards / "train").iterdir()), "--camera-trap", *options
    )
    for camera in sorted((cards / "test").iterdir())[:40]:
        for file in camera.rglob("*.JPG"):
            with Image.open(file) as small:
                grain = np.random.default_rng(0).integers(-6, 7, (1536, 2048, 1), np.int16)
                pixels = np.asarray(small.convert("RGB").resize((2048, 1536))) + grain
                (large := scratch / "large" / file.relative_to(cards)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                photo = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
                photo.save(large, quality=90, exif=small.info["exif"])

    def row(name, folder):
        results = []
        for flags in ([], ["--camera-trap"]):
            cache = shutil.copytree(scratch / "cache", scratch / f"{name}{len(flags)}")
            results.append(command(cache, "classify", folder, *flags, *options))
        (plain, plain_cpu, _), (trap, trap_cpu, _) = results
        times = f"{plain:.1f}", f"{trap:.1f}", f"{plain / trap:.2f}", f"{plain_cpu / trap_cpu:.2f}"
        return name, len(list(folder.rglob("*.JPG"))), *times

    folders = {"640 × 640": cards / "test", "2048 × 1536": scratch / "large"}
    header = ["Photos", "Frames", "Plain, s", "--camera-trap, s", "Speed-up", "In CPU time"]
    print_table(header, (row(*item) for item in folders.items()))


def memory(scratch):
    """Every camera holds links to the same 500 frames, so only the first run needs the encoders."""
    truth = make_cards("trap_bursts", cards := scratch / "cards")
    names = [row["path"] for row in truth if row["path"].startswith("test/")][:500]
    options = ["--classes", ",".join({row["label"] for row in truth}), "-o", scratch / "out.csv"]

    options += ["--precision", "int8"]

    def row(frames):
        for camera in range(frames // len(names)):
            (folder := scratch / str(frames) / f"cam{camera}").mkdir(parents=True)
            for number, name in enumerate(names):
                (folder / f"IMG_{number:04}.JPG").symlink_to(cards / name)
        seconds, _, peak = command(
            scratch / "cache", "classify", scratch / str(frames), "--camera-trap", *options
        )
        return f"{frames:,}", f"{seconds:.0f}", f"{peak:.0f}"

    print_table(["Frames", "Seconds", "Peak MB"], map(row, (500, 10_000, 100_000)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, layouts, inspection, speed, memory)}
    if sys.argv[1:] not in ([name] for name in parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        parts[sys.argv[1]](Path(folder))
