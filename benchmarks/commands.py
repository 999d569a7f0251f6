"""Commands and their Python calls, on small and large inputs, with peak memory.

Images are tiny files whose features are put straight into a cache, so this times all but the
encoder, except in the demo. `train` runs one epoch on at most 10,000 images of noise.
`encoding.py`, `whole_job.py` and `scores_speed.py` have the other peers.

python benchmarks/commands.py [--images 1000 10000 100000] [--rows 1000 50000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import best_seconds, print_table
from surefoot import Classifier, Scores, calibrate, estimate, metrics
from surefoot.benchmark.few_shot import few_shot
from surefoot.classifier import Settings
from surefoot.classifier.fitting import image_towers
from surefoot.classifier.training import train_model
from surefoot.encode.cache import Cache, content_digest
from surefoot.encode.encoder import STORED, Encoder
from surefoot.io.images.folders import list_images
from surefoot.review import Review
from surefoot.train.recipe import Recipe

CLASSES, SHOTS, MAX_TRAINED = 10, 16, 10_000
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


def fake_images(folder, count):
    encoder = Encoder(image_towers(Settings(), ["any"], []))
    # A fit checks the first few against the full pass.
    readers = [encoder.reference(), encoder]
    for label in range(CLASSES):
        (folder / f"class {label}").mkdir(parents=True)
    with Cache() as cache:
        for index in range(count):
            content, label = f"{folder.name} {index}".encode(), index % CLASSES
            (folder / f"class {label}" / f"{index}.jpg").write_bytes(content)
            point = CENTRES[label] + RANDOM.standard_normal(64, np.float32)
            vectors = {view: (point @ mixing).astype(STORED) for view, mixing in MIXING.items()}
            for reader in readers[index >= CLASSES :]:
                cache.put(
                    content_digest(content), {reader.view_ids[v]: vectors[v] for v in vectors}
                )
    time.sleep(2.1)  # the cache does not trust the times of younger files
    encoder.encode(list_images(folder).paths)
    return folder


def image_rows(count, examples):
    images, size = fake_images(Path(f"images-{count}"), count), f"{count:,} images"
    fit = ["fit", "--examples", examples, "--unlabelled", images, "-o", "model"]
    yield row("fit", size, fit, lambda: Classifier().fit(examples, unlabelled=images))
    model = Classifier.load("model")
    yield row("predict", size, ["predict", "model", images], lambda: model.predict(images))
    classify = ["classify", images, "--examples", examples]
    yield row("classify", size, classify, lambda: Classifier().classify(images, examples))
    yield row("export", size, ["export", "predictions.csv", "-o", "export.parquet"])
    opened = best_seconds(lambda: Review(Path("predictions.csv"), None).close(), repeats=2)
    yield ["review, until it listens", size, f"{listening():.2f}", "", f"{opened:.3f}", ""]
    dataset = Path(f"dataset-{count}")
    dataset.mkdir()
    for split, folder in {"train": examples, "test": images}.items():
        (dataset / split).symlink_to(folder.absolute())
    trial = ["benchmark", dataset, "--methods", "auto", "--shots", 4, "--seeds", 1]
    yield row(
        "benchmark", size, trial, lambda: few_shot(dataset, methods=["auto"], shots=[4], seeds=1)
    )


def listening():
    line = [sys.executable, "-m", "surefoot", "review", "predictions.csv", "--no-browser"]
    began = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline()
        server.kill()
        return time.perf_counter() - began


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
    np.savez("scores.npz", logits=logits, labels=labels)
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


def rows(options):
    yield row("--help", "", ["--help"])
    if options.images:
        yield row("demo", "", ["demo"])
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
    parser.add_argument("--images", type=int, nargs="*", default=[1000, 10_000, 100_000])
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 50_000])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SUREFOOT_CACHE"] = str(Path(scratch, "cache"))
        header = ["Command", "Input", "Command, s", "Peak MB", "Python, s", "Peer, s"]
        print_table(header, rows(parser.parse_args()))
