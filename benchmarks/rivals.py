"""The rival heads on the ready features: python benchmarks/rivals.py [METHOD ...]"""

import sys
from statistics import fmean

from harness import IMAGE_SETS, print_table
from ready_features import ReadySet

from surefoot.benchmark.trials import run_trial, summarise
from surefoot.methods import METHODS, create_head

SHOTS = (1, 4, 16)
SEEDS = (0, 1, 2)
FROM_NAMES = ("zero-shot", "transclip", "svl-adapter")


def cells(data, method, all_shots, seeds):
    return summarise(
        [
            run_trial(
                create_head(method), data.task(k, s), data.truth, method=method, shots=k, seed=s
            )
            for k in all_shots
            for s in seeds
        ]
    )


def joined(values, scale=100):
    return " / ".join(f"{scale * value:.1f}" for value in values)


def main(methods):
    sets = [ReadySet(name) for name in IMAGE_SETS]
    accuracy, honesty = [], []
    for method in methods:
        table = [cells(data, method, SHOTS, SEEDS) for data in sets]
        by_shots = list(zip(*table, strict=True))
        accuracy.append([method, *(joined(cell.accuracy for cell in row) for row in table)])
        means = {
            field: [fmean(getattr(cell, field) for cell in column) for column in by_shots]
            for field in ("accuracy", "ece", "estimate_error", "seconds")
        }
        covered = " / ".join(str(sum(cell.covered for cell in column)) for column in by_shots)
        seconds = joined(means.pop("seconds"), scale=1)
        honesty.append([method, *map(joined, means.values()), covered, seconds])
    print_table(["Accuracy at 1 / 4 / 16 shots", *IMAGE_SETS], accuracy)
    header = ["Accuracy", "ECE", "Estimate's error", "Covered, of 15", "Seconds"]
    print_table(["Means at 1 / 4 / 16 shots", *header], honesty)

    from_names = {
        method: [cells(data, method, [0], [0])[0].accuracy for data in sets]
        for method in methods
        if method in FROM_NAMES
    }
    rows = [[m, *(joined([a]) for a in (*row, fmean(row)))] for m, row in from_names.items()]
    print_table(["Accuracy from names alone", *IMAGE_SETS, "Mean"], rows)


if __name__ == "__main__":
    main(sys.argv[1:] or [method for method in METHODS if method != "auto"])
