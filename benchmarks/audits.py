"""The error and coverage of audits, against uniformly drawn labels.

python -m benchmarks.audits
"""

import numpy as np

from benchmarks.harness import DATA, print_table
from recipes.shifted_sets import read_sets
from surefoot.estimate import Audit, Auto

DRAWS = 500
LABELS = 100


def measure(one):
    """The audit's error, that of 100 and 200 uniform labels, and its bias, coverage and width."""
    chances = Auto().fit(one.reference, one.reference_labels).chances(one.scores)
    correct = one.scores.predictions == one.labels
    audits = (Audit.draw(one.scores, LABELS, chances=chances, seed=seed) for seed in range(DRAWS))
    results = [audit.estimate(correct[audit.rows]) for audit in audits]
    value, low, high = np.array([(r.value, r.low, r.high) for r in results]).T - one.accuracy
    rng = np.random.default_rng(0)
    uniform = [
        rng.hypergeometric(correct.sum(), (~correct).sum(), size, 20 * DRAWS) / size - one.accuracy
        for size in (LABELS, min(2 * LABELS, len(correct)))
    ]
    errors = [np.abs(draws).mean() for draws in (value, *uniform)]
    return [*errors, value.mean(), np.mean(low * high <= 0), np.mean(high - low)]


def main():
    families = {}
    for one in read_sets(DATA / "shifts"):
        families.setdefault(one.family, []).append(measure(one))
    means = {name: np.mean(rows, axis=0) for name, rows in families.items()}
    means["Mean"] = np.mean(list(means.values()), axis=0)
    print_table(
        ["Family", "Audit of 100", "100 uniform", "200 uniform", "Bias", "Coverage", "Width"],
        ([name, *(f"{100 * x:.2f}" for x in row)] for name, row in means.items()),
    )
    rows = np.concatenate(list(families.values()))
    print(f"The audit wins on {np.sum(rows[:, 0] < rows[:, 1])} of {len(rows)} sets.")
    print(f"The lowest coverage on one set is {rows[:, 4].min():.1%}.")


if __name__ == "__main__":
    main()
