"""Mean figures of `surefoot benchmark` on five sets: python -m benchmarks.baselines [SEEDS]"""

import sys
from statistics import fmean

from benchmarks.harness import DATA, IMAGE_SETS, print_table
from surefoot import progress
from surefoot.benchmark.few_shot import few_shot
from surefoot.classifier.methods import HEAD_METHODS
from surefoot.cli.progress_bars import draw

RIVALS = [method for method in HEAD_METHODS if method != "auto"]
SHOTS = (0, 1, 4, 16)


def joined(cells, method, field):
    """The mean at each number of shots, in points."""
    values = [
        [getattr(c, field) for c in cells if (c.method, c.shots) == (method, k)] for k in SHOTS
    ]
    return " / ".join(f"{100 * fmean(some):.1f}" if some else "-" for some in values)


def main(seeds=3):
    sets = [
        few_shot(DATA / "images" / name, methods=RIVALS, shots=SHOTS, seeds=int(seeds)).cells
        for name in IMAGE_SETS
    ]
    rows = [[f"`{m}`", *(joined(cells, m, "accuracy") for cells in sets)] for m in RIVALS]
    print_table(["Accuracy at 0 / 1 / 4 / 16 shots", *IMAGE_SETS], rows)
    every, fields = (
        [cell for cells in sets for cell in cells],
        ("accuracy", "ece", "estimate_error"),
    )
    rows = [[f"`{m}`", *(joined(every, m, field) for field in fields)] for m in RIVALS]
    print_table(["Means at 0 / 1 / 4 / 16 shots", "Accuracy", "ECE", "Estimate's error"], rows)


if __name__ == "__main__":
    with progress.listening(draw):
        main(*sys.argv[1:])
