"""The whole process on an empty cache, at 16 examples a class, beside the usual pipeline.

python benchmarks/whole_job.py [SET ...] [--fast] [--no-peer]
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
from statistics import fmean

from harness import DATA, IMAGE_SETS, print_table


def timed(*command):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, done.stdout


def row(name, options, folder):
    os.environ["SUREFOOT_CACHE"] = str(folder)
    root, output = DATA / "images" / name, folder / "predictions.csv"
    examples, template = root / "shots-16-seed-0.csv", json.loads((root / "set.json").read_text())
    command = ["-m", "surefoot", "classify", root / "test", "--examples", examples, "-o", output]
    command += ["--template", template["template"], *["--fast"] * options.fast]
    (first, _), (second, _) = timed(*command), timed(*command)
    answers = csv.DictReader(output.read_text().splitlines())
    accuracy = fmean(answer["path"].split("/")[0] == answer["label"] for answer in answers)
    cells = [name, f"{first:.1f}", f"{second:.1f}", f"{100 * accuracy:.1f}"]
    if not options.peer:
        return cells
    usual = Path(__file__).with_name("usual_pipeline.py")
    seconds, printed = timed(usual, examples, root / "test", str(options.batch))
    return [*cells, f"{seconds:.1f}", f"{100 * float(printed):.1f}", f"{seconds / first:.1f}×"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=IMAGE_SETS)
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--batch", type=int, default=8, help="the peer's best, from encoding.py")
    options = parser.parse_args()
    header = ["Set", "First run, s", "Second run, s", "Accuracy"]
    header += ["Peer, s", "Peer's accuracy", "Speed-up"] * options.peer
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, [row(name, options, Path(scratch, name)) for name in options.sets])
