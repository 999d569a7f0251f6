"""Commands and their Python calls, on small and large inputs, with peak memory.

python -m benchmarks.commands [--images 1000 10000] [--rows 1000 50000]

Images are tiny files whose features are put straight into a cache, so this times all but the
encoder, except in the rows that say "real". `train` runs one epoch on at most 10,000 images of
noise. `encoding`, `whole_job`, `camera_traps` and `scores_speed` have the other peers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import DATA, best_seconds, print_table
from surefoot import Classifier, FewShotClassifier, Review, Scores, calibrate, estimate, metrics
from surefoot.benchmark.few_shot import few_shot
from surefoot.classifier import Settings
from surefoot.classifier.cascade import COSTS, MAX_SAMPLE
from surefoot.classifier.fitting import image_towers
from surefoot.classifier.image_set import in_sampling_order
from surefoot.classifier.training import train_model
from surefoot.encode.cache import Cache, content_digest
from surefoot.encode.encoder import STORED, Encoder
from surefoot.encode.towers import LayeredDinoTower
from surefoot.io.images.folders import list_images
from surefoot.train.recipe import Recipe

CLASSES, SHOTS, BATCH, MAX_TRAINED = 10, 16, 60, 10_000
WIDTHS = {"embedding": 768, "early": 768, "middle": 768, "late": 768, "ssl": 384}
RANDOM = np.random.default_rng(0)
MIXING = {view: RANDOM.standard_normal((64, width), np.float32) for view, width in WIDTHS.items()}
CENTRES = 0.5 * RANDOM.standard_normal((CLASSES, 64), np.float32)
# Linux reports no less than the parent's size as a child's peak, so a small process stands between.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def command(*arguments):
    """Seconds and peak megabytes of a whole process."""
    line = [sys.executable, "-c", PEAK, sys.executable, "-m", "surefoot", *map(str, arguments)]
    began = time.perf_counter()
    peak = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout
    return f"{time.perf_counter() - began:.2f}", f"{int(peak):,}"


def row(name, size, arguments, call=None, peer=None):
    calls = [f"{best_seconds(job, repeats=2, budget=1):.3f}" if job else "" for job in (call, peer)]
    return [name, size, *command(*arguments), *calls]


def fake_point(label):
    return CENTRES[label] + RANDOM.standard_normal(64, np.float32)


def fake_images(folder, count):
    siglip, dino = image_towers(Settings(), ["any"], [])
    first_stages = [LayeredDinoTower(dino.checkpoint, settings={"image_size": s}) for s in COSTS]
    full, exact = Encoder([siglip, dino]), Encoder([siglip, dino], precision="fp32")
    cheapest, *larger = (Encoder([tower]) for tower in first_stages)
    names = sorted(f"class {index % CLASSES}/{index}.jpg" for index in range(count))
    with Cache() as cache:
        for rank, row in enumerate(in_sampling_order(count)):
            file, content = folder / names[row], f"{folder.name} {row}".encode()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            point = fake_point(int(file.stem) % CLASSES)
            vectors = {view: (point @ mixing).astype(STORED) for view, mixing in MIXING.items()}
            # A fit checks a few against fp32, and tries every first stage on its sample.
            stages = [cheapest, *larger * (rank < MAX_SAMPLE)]
            stored = {n: vectors[v][:384] for e in stages for v, n in e.view_ids.items()}
            for encoder in [full, exact][: 1 + (rank < CLASSES)]:
                stored |= {number: vectors[view] for view, number in encoder.view_ids.items()}
            cache.put(content_digest(content), stored)
    time.sleep(2.1)  # the cache does not trust the times of younger files
    full.encode(list_images(folder).paths)
    return folder


def real_rows():
    yield row("download, all present", "", ["download"])
    yield row("demo", "340 real images", ["demo", "--keep", "digits"])
    classifier = Classifier().fit("digits/examples", unlabelled="digits/images")
    classifier.save("digits/model")
    photos = [str(path) for path in sorted((DATA / "images/grocery/test").glob("*/*"))[::7]]
    yield row("predict", "1 real image", ["predict", "digits/model", photos.pop()])
    classifier.predict(photos.pop())
    share = seconds(lambda: classifier.predict(photos[:BATCH])) / BATCH
    yield [f"predict, a batch of {BATCH}", "each real image", "", "", f"{share:.3f}", ""]
    singles = photos[BATCH : BATCH + 15]
    for form, images in {"file": singles, "PIL image": map(Image.open, singles)}.items():
        wait = np.median([seconds(lambda x=x: classifier.predict(x).labels) for x in images])
        yield [f"predict, {wait / share:.1f} shares", f"1 real {form}", "", "", f"{wait:.3f}", ""]
    burst = DATA / "camtrap-dp/example/media"
    cards = ["classify", burst, "--classes", "heron,duck", "--camera-trap", "-o", "burst.csv"]
    yield row("classify --camera-trap", "10 real photos", cards)


def seconds(job):
    return best_seconds(job, repeats=1)


def image_rows(count, examples):
    images, size = fake_images(Path(f"images-{count}"), count), f"{count:,} images"
    fit = ["fit", "--examples", examples, "--unlabelled", images, "-o", "model"]
    yield row("fit", size, fit, lambda: Classifier().fit(examples, unlabelled=images))
    model = Classifier.load("model")
    yield row("predict", size, ["predict", "model", images], lambda: model.predict(images))
    table = f"predictions-{count}.csv"
    classify = ["classify", images, "--examples", examples, "-o", table]
    yield row("classify --no-cascade", size, [*classify, "--no-cascade"])
    targets = ["--background", "class 0", "--target-recall", 0.99, "--target-accuracy", 0.95]
    yield row("classify, targets and report", size, [*classify, *targets, "--report", "run.html"])
    yield row("classify", size, classify, lambda: Classifier().classify(images, examples).columns())
    yield row("export", size, ["export", table, "-o", "export.parquet"])
    yield from card_rows(model.predict(images), size)
    yield from review_rows(table, size)
    dataset = Path(f"dataset-{count}")
    dataset.mkdir()
    for split, folder in {"train": examples, "test": images}.items():
        (dataset / split).symlink_to(folder.absolute())
    trial = ["benchmark", dataset, "--methods", "auto", "--shots", 4, "--seeds", 1]
    yield row(
        "benchmark", size, trial, lambda: few_shot(dataset, methods=["auto"], shots=[4], seeds=1)
    )
    labels = np.arange(count) % CLASSES
    embeddings = np.stack(list(map(fake_point, labels))) @ MIXING["embedding"]
    labels[CLASSES * SHOTS :] = -1
    wait = seconds(lambda: FewShotClassifier().fit(embeddings, labels).predict_proba(embeddings))
    yield ["FewShotClassifier", size, "", "", f"{wait:.3f}", ""]


def card_rows(predictions, size):
    """The run, as if it came from one camera in bursts of three."""
    rows = np.arange(len(predictions))
    frames = {
        "camera": np.full(len(rows), "north"),
        "burst": 1 + rows // 3,
        "capture_time": np.datetime64("2024-01-01", "s") + 600 * (rows // 3) + rows % 3,
        "box": np.full((len(rows), 4), 0.3, np.float32),
        "video_time": np.full(len(rows), np.nan, np.float32),
        "key_frame": rows % 3 == 0,
    }
    origin = predictions.origin | {"camera_trap": True, "background": "class 0"}
    table = replace(predictions, frames=frames, origin=origin).save("cards.csv")
    sites = Path("sites.csv")
    sites.write_text("camera,latitude,longitude,timezone\nnorth,51,4,Europe/Brussels\n")
    for form, name in {"records": "r.csv", "megadetector": "m.json", "camtrap-dp": "dp"}.items():
        options = ["--deployments", sites] * (form == "camtrap-dp")
        export = ["export", table, "--format", form, "-o", f"{len(rows)}-{name}", *options]
        yield row(f"export --format {form}", size, export)


def review_rows(table, size):
    line = [sys.executable, "-m", "surefoot", "review", table, "--no-browser"]
    began = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline()
        listening = time.perf_counter() - began
        server.kill()
    opening = seconds(lambda: Review(table))
    yield ["review, until it listens", size, f"{listening:.2f}", "", f"{opening:.3f}", ""]
    review = Review(table)
    for name, job in {
        "Review.next and 25 answers": lambda: [
            review.answer(path, Path(path).parent.name) for path in review.next(25)
        ],
        "Review.refit": review.refit,
    }.items():
        yield [name, size, "", "", f"{seconds(job):.3f}", ""]


def train_row(count):
    dataset = Path(f"noise-{count}")
    for index in range(count):
        file = dataset / "train" / str(index % CLASSES) / f"{index}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(RANDOM.integers(256, size=(32, 32, 3), dtype=np.uint8)).save(file)
    arguments = ["train", dataset, "--epochs", 1, "-o", "network"]
    size = f"{count:,} images"
    return row("train", size, arguments, lambda: train_model(dataset, "network", Recipe(epochs=1)))


def score_rows(count):
    import torch
    from torchmetrics.functional.classification import multiclass_calibration_error

    classes = 10 if count < 10_000 else 1000
    logits, labels = (
        RANDOM.standard_normal((count, classes), np.float32),
        np.arange(count) % classes,
    )
    logits[np.arange(count), labels] += 4
    times = np.datetime64("2024-01-01", "s") + np.arange(count) * (30 * 86_400 // count)
    np.savez("scores.npz", logits=logits, labels=labels, time=times.astype(str))
    size, scores = f"{count:,} × {classes:,}", lambda: Scores.from_logits(logits)
    tensors = torch.from_numpy(logits), torch.from_numpy(labels)
    yield row(
        "evaluate (Python and peer: ECE)",
        size,
        ["evaluate", "scores.npz"],
        lambda: metrics.ece(scores(), labels),
        lambda: multiclass_calibration_error(*tensors, classes),
    )
    yield row(
        "calibrate",
        size,
        ["calibrate", "scores.npz", "--reference", "scores.npz", "-o", "out.npz"],
        lambda: calibrate.Auto().fit(scores(), labels).transform(scores()),
    )
    yield row(
        "estimate",
        size,
        ["estimate", "scores.npz", "--reference", "scores.npz"],
        lambda: estimate.accuracy(scores(), scores(), labels),
    )
    daily = ["scores.npz", "--by", "time", "--every", "day"]
    yield row("evaluate, by day", size, ["evaluate", *daily])
    gate = ["--reference", "scores.npz", "--metric", "recall:0", "--report", "days.html"]
    yield row("estimate a recall, by day, with a report", size, ["estimate", *daily, *gate])


def rows(options):
    yield row("--help", "", ["--help"])
    if options.images:
        yield from real_rows()
        examples = fake_images(Path("examples"), CLASSES * SHOTS)
        Classifier().fit(examples)  # encodes the class names
    for count in options.images:
        yield from image_rows(count, examples)
        if count <= MAX_TRAINED:
            yield train_row(count)
    for count in options.rows:
        yield from score_rows(count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 50_000])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SUREFOOT_CACHE"] = str(Path(scratch, "cache"))
        os.environ["XDG_STATE_HOME"] = str(Path(scratch, "state"))
        header = ["Command", "Input", "Command, s", "Peak MB", "Python, s", "Peer, s"]
        print_table(header, rows(parser.parse_args()))
