"""What the benchmarks share: the data folder, a timer and a table printer."""

import argparse
import sys
import time
from itertools import chain
from pathlib import Path

# Every benchmark takes `--data FOLDER`, so it is taken off the command line here.
_parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
_parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
_options, sys.argv[1:] = _parser.parse_known_args()
DATA = _options.data.resolve()
FIELD_SETS = ("trap_bursts", "trap_night", "coffee_leaves", "solar_thermal")
IMAGE_SETS = ("eurosat", "neu_steel", "blood_cells", "grocery", "cifar100")


def best_seconds(job, *, repeats=5, budget=3.0):
    """The shortest of up to `repeats` runs, stopping once `budget` seconds are spent."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(header, rows):
    """Print a Markdown table."""
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
