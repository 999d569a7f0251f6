"""The whole process on an empty cache, at 16 examples a class, beside the usual pipeline.

python benchmarks/whole_job.py [SET ...] [--keep FOLDER]
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean

from benchmarks.harness import DATA, IMAGE_SETS, print_table


def timed(*command):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, done.stdout


def ours(root, examples, folder, *options):
    """Seconds of a first and of a second run, the accuracy, and the encoders."""
    os.environ["SUREFOOT_CACHE"] = str(folder)
    output, template = folder / "predictions.csv", json.loads((root / "set.json").read_text())
    command = ["-m", "surefoot", "classify", root / "test", "--examples", examples, "-o", output]
    command += ["--template", template["template"], "--json", *options]
    (first, printed), (second, _) = timed(*command), timed(*command)
    answers = csv.DictReader(output.read_text().splitlines())
    accuracy = fmean(answer["path"].split("/")[0] == answer["label"] for answer in answers)
    fit = json.loads(printed)["fit"]
    return first, second, accuracy, ", ".join([*fit["encoders"], fit["precision"]])


def rows(options, folder):
    ratios = {"default": [], "fast": []}
    for name in options.sets:
        root, usual = DATA / "images" / name, Path(__file__).with_name("usual_pipeline.py")
        examples = root / "shots-16-seed-0.csv"
        peer, printed = timed(usual, examples, root / "test", str(options.batch))
        yield [name, "peer", f"{peer:.1f}", "", f"{100 * float(printed):.1f}", "", ""]
        for mode, flags in {"default": [], "fast": ["--fast"]}.items():
            first, second, accuracy, ran = ours(root, examples, folder / name / mode, *flags)
            ratios[mode].append(peer / first)
            figures = (f"{figure:.1f}" for figure in (first, second, 100 * accuracy))
            yield [name, mode, *figures, f"{peer / first:.2f}×", ran]
    for mode, values in ratios.items():
        yield ["Geometric mean", mode, "", "", "", f"{geometric_mean(values):.2f}×", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=IMAGE_SETS)
    parser.add_argument("--batch", type=int, default=8, help="the peer's best, from encoding.py")
    parser.add_argument("--keep", type=Path, help="a new folder for the caches and predictions")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir()
    header = ["Set", "Run", "First, s", "Second, s", "Accuracy", "Speed-up", "Encoders"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, rows(options, options.keep or Path(scratch)))
