"""The speed and memory of the nuclear norm and of `auto`, beside PyTorch and POT.

python -m benchmarks.estimate_speed
"""

import tracemalloc

import numpy as np
import ot
import torch

from benchmarks.harness import best_seconds, print_table
from surefoot import Scores, estimate

CLASSES = 1000
COT_BATCH = 10_000  # as in its authors' code


def logits_and_labels(rows, classes, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=rows)
    logits = rng.standard_normal((rows, classes), np.float32)
    logits[np.arange(rows), labels] += 4
    logits *= 3
    return logits, labels


def exact_cot(logits):
    costs = 1 - torch.from_numpy(logits).softmax(1).double().numpy()
    batches = np.split(costs, len(costs) // COT_BATCH)
    return np.mean([ot.emd2([], [], batch, numItermax=10**9) for batch in batches])


def peak_megabytes(job, *arguments):
    tracemalloc.start()
    job(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f}"


def main():
    logits, _ = logits_and_labels(50_000, CLASSES, 0)
    known, labels = logits_and_labels(10_000, CLASSES, 1)
    probabilities = torch.from_numpy(logits).softmax(1)

    def nuclear(values):
        return estimate.nuclear_norm(Scores.from_logits(values))

    def auto(values):
        return estimate.accuracy(Scores.from_logits(values), Scores.from_logits(known), labels)

    races = {
        "Nuclear norm of logits": (
            lambda: nuclear(logits),
            lambda: torch.linalg.matrix_norm(torch.from_numpy(logits).softmax(1), "nuc"),
        ),
        "Nuclear norm of probabilities": (
            lambda: estimate.nuclear_norm(Scores.from_probabilities(probabilities)),
            lambda: torch.linalg.matrix_norm(probabilities, "nuc"),
        ),
        "auto with its fit, against COT": (lambda: auto(logits), lambda: exact_cot(logits)),
    }
    times = {name: list(map(best_seconds, jobs)) for name, jobs in races.items()}
    print_table(
        ["50,000 × 1,000", "Surefoot, s", "Peer, s", "Ratio"],
        ([name, f"{a:.3f}", f"{b:.3f}", f"{b / a:.1f}"] for name, (a, b) in times.items()),
    )
    sizes = (logits, np.tile(logits, (10, 1)))
    print_table(
        ["Peak MB beyond the input", *(f"{len(values):,} rows" for values in sizes)],
        ([job.__name__, *(peak_megabytes(job, v) for v in sizes)] for job in (nuclear, auto)),
    )


if __name__ == "__main__":
    main()
