"""The whole process on an empty cache, at 16 examples a class, beside its peers.

python -m benchmarks.whole_job [SET ...] [--fast] [--peer-images 64]
    The small sets, against `transformers` in fp32.
python -m benchmarks.whole_job --folder FOLDER [--images 20000] [--template TEXT] [--fast]
    Images drawn from a folder per class, against the stock int8 engines (the peers extra).

Surefoot labels every image. A peer's rate, and the full pass's answers, are taken on a random
subsample of the same images.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.harness import DATA, IMAGE_SETS, print_table
from surefoot import Classifier, metrics
from surefoot.classifier.image_set import in_sampling_order
from surefoot.io.images.folders import list_images
from surefoot.io.runs import read_run

SHOTS = 16
STOCK_IMAGES = 150


def timed(*command):
    began = time.perf_counter()
    line = [sys.executable, *map(str, command)]
    printed = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout
    return time.perf_counter() - began, json.loads(printed)


def classify(images, examples, template, folder, fast):
    """The seconds, the JSON and the run of one whole process, whose cache is `folder`."""
    os.environ["SUREFOOT_CACHE"], output = str(folder), folder / "predictions.csv"
    options = ["--examples", examples, "--template", template, "-o", output, "--json"]
    seconds, record = timed("-m", "surefoot", "classify", images, *options, *["--fast"] * fast)
    return seconds, record, read_run(output)


def truth_of(paths):
    return np.array([Path(path).parent.name for path in paths])


def quality(scores, truth):
    """Accuracy, mean per-class recall and ECE, in points."""
    right = np.array(scores.classes)[scores.predictions] == truth
    recall = np.mean([right[truth == name].mean() for name in set(truth)])
    return [f"{100 * x:.1f}" for x in (right.mean(), recall, metrics.ece(scores, truth))]


def what_ran(fit):
    cascade = fit["cascade"]
    first = [f"{cascade['first_stage']} sends on {cascade['sent_on']:.0%}"] if cascade else []
    return ", ".join([fit["precision"], *first])


def small_sets(options, scratch):
    def rows():
        speed_ups = []
        for name in options.sets:
            root = DATA / "images" / name
            examples, images = root / f"shots-{SHOTS}-seed-0.csv", root / "test"
            template = json.loads((root / "set.json").read_text())["template"]
            usual = ["-m", "benchmarks.usual_pipeline", examples, images, options.peer_images]
            peer, record = timed(*usual)
            peer += record["seconds_left"]
            job = images, examples, template, scratch / name, options.fast
            (first, record, run), (second, *_) = classify(*job), classify(*job)
            speed_ups.append(peer / first)
            times = [f"{seconds:.1f}" for seconds in (peer, first, second)]
            accuracy = quality(run.scores, truth_of(run.paths))[0]
            yield [name, *times, f"{peer / first:.2f}×", accuracy, what_ran(record["fit"])]
        yield ["Geometric mean", "", "", "", f"{geometric_mean(speed_ups):.2f}×", "", ""]

    header = ["Set", "Peer, s", "First run, s", "Second, s", "Speed-up", "Accuracy", "Ran"]
    print_table(header, rows())
    print(f"The peer's time is its start-up and its rate on {options.peer_images} random images.")


def lay_out(source, count, scratch):
    """Links to 16 examples of each class, and to `count` of the other images."""
    files, rest = list_images(source).paths, []
    random.Random(0).shuffle(files)
    shots = dict.fromkeys(truth_of(files), 0)
    for file, name in zip(files, truth_of(files), strict=True):
        shots[name] += 1
        is_example = shots[name] <= SHOTS
        if is_example or len(rest) < count:
            link = scratch / ("examples" if is_example else "images") / name / Path(file).name
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.is_symlink():
                link.symlink_to(file)
            rest += [] if is_example else [file]
    return scratch / "images", scratch / "examples"


def stock_rates(paths, scratch):
    """Images a second, with no start-up, export or calibration counted."""
    from benchmarks import stock_engines
    from benchmarks.usual_pipeline import Usual

    usual = Usual()
    for name, embed in {
        "OpenVINO": stock_engines.open_vino(usual, paths[:8]),
        "ONNX Runtime": stock_engines.onnx_runtime(usual, scratch),
    }.items():
        embed(paths[:8])
        began = time.perf_counter()
        embed(paths)
        yield name, len(paths) / (time.perf_counter() - began)


def large_folder(options, scratch):
    images, examples = lay_out(options.folder, options.images, scratch)
    job = images, examples, options.template, scratch / "cache", options.fast
    seconds, record, run = classify(*job)
    truth, order = truth_of(run.paths), in_sampling_order(len(run.paths))
    rate = len(run.paths) / seconds
    print(
        f"{len(truth):,} images in {seconds:.0f} s, {rate:.1f} a second: {what_ran(record['fit'])}"
    )
    print(f"Estimated accuracy: {run.accuracy}\n")

    # The fit's own sample always takes the full pass, so the comparison is made on other images.
    compared = order[-options.compared :]
    pool = np.concatenate(
        [compared, order[: min(record["fit"]["unlabelled"], len(order) - len(compared))]]
    )
    full = Classifier(template=options.template, cascade=False).classify(
        [run.root / run.paths[row] for row in pool], examples
    )
    print_table(
        ["Answers", "Images", "Accuracy", "Mean recall", "ECE"],
        [
            ["Surefoot", len(truth), *quality(run.scores, truth)],
            ["Surefoot", len(compared), *quality(run.scores[compared], truth[compared])],
            [
                f"Full pass, with a pool of {len(pool):,}",
                len(compared),
                *quality(full.scores[: len(compared)], truth[compared]),
            ],
        ],
    )
    if options.stock:
        paths = [str(run.root / run.paths[row]) for row in order[:STOCK_IMAGES]]
        print_table(
            [
                f"Stock int8 SigLIP, on {len(paths)} images",
                "Images a second",
                "Surefoot's speed-up",
            ],
            [[name, f"{r:.1f}", f"{rate / r:.2f}×"] for name, r in stock_rates(paths, scratch)],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=IMAGE_SETS)
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--peer-images", type=int, default=64)
    parser.add_argument("--folder", type=Path, help="a folder per class")
    parser.add_argument("--images", type=int, default=20_000)
    parser.add_argument("--template", default="a photo of a {}.")
    parser.add_argument("--compared", type=int, default=1500, help="images for the full pass")
    parser.add_argument("--stock", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--keep", type=Path, help="a folder for the caches and predictions")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).absolute()
        (large_folder if options.folder else small_sets)(options, scratch)
