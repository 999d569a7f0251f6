"""What a user waits for besides bulk encoding: loading, one image, and new class names.

python -m benchmarks.encoder_waits [NAMES]
"""

import os
import sys
import tempfile
import time

import numpy as np
from PIL import Image

from benchmarks.harness import DATA, print_table
from surefoot._utils.rows import unit
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, DINOV2_CHECKPOINT, Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.text import TextSide
from surefoot.encode.towers import ClipImageTower, DinoTower

BATCH, SINGLES = 60, 15


def default_towers():
    siglip, dino = map(Checkpoint.resolve, (DEFAULT_CHECKPOINT, DINOV2_CHECKPOINT))
    return [ClipImageTower(siglip), DinoTower(dino)]


def seconds(job, *arguments):
    began = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - began


def main(count):
    paths = sorted((DATA / "images/grocery/test").glob("*/*"))[::7]
    stored = np.load(DATA / "features/cifar100.npz")
    classes = stored["classes"].tolist()
    encoder = Encoder(default_towers())
    text = TextSide(encoder.towers[0].checkpoint)
    names = [f"{classes[i % 100]} near a {classes[i // 100 % 100]}" for i in range(count)]
    waits = {
        "One new class name, with the text tower's loading": seconds(text.embed, ["okapi"]),
        f"{count:,} new class names": seconds(text.embed, names),
        "Loading both image towers": seconds(encoder.warm),
    }
    encoder.features(paths[-4:])
    share = seconds(encoder.features, paths[:BATCH]) / BATCH
    waits[f"An image's share of a batch of {BATCH}"] = share
    singles = paths[BATCH : BATCH + SINGLES]
    arrays = [np.asarray(Image.open(path)) for path in singles]
    for name, job, images in (
        ("a file", lambda path: encoder.features([path]), singles),
        ("memory", lambda array: encoder.temporary().features([array]), arrays),
    ):
        wait = np.median([seconds(job, image) for image in images])
        waits[f"One image from {name}: {wait / share:.1f} shares"] = wait
    print_table(["Wait", "Seconds"], [[name, f"{wait:.3f}"] for name, wait in waits.items()])
    cosines = (text.embed(classes) * unit(stored["text"])).sum(axis=1)
    print(f"Lowest cosine of 100 class names to transformers in float32: {cosines.min():.4f}")
    print(f"PyTorch was imported: {'torch' in sys.modules}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SUREFOOT_CACHE"] = cache
        main(int(sys.argv[1]) if sys.argv[1:] else 2000)
