"""Held-out NLL and ECE of every calibrator on real classifiers' scores, and conformal coverage.

Usage: python -m benchmarks.calibration_quality [METHOD ...]
"""

import sys
import warnings

import numpy as np

from benchmarks.harness import DATA, print_table
from surefoot import Scores, calibrate, metrics

SPLITS = 5
CONFORMAL_SPLITS = 200


def prediction_files():
    for path in sorted((DATA / "predictions").glob("*_probabilities.npy")):
        name = path.name.removesuffix("_probabilities.npy")
        labels = np.load(path.with_name(f"{name}_labels.npy"))
        yield name, Scores.from_probabilities(np.load(path)), labels


def halves(scores, labels, count):
    for seed in range(count):
        parts = np.array_split(np.random.default_rng(seed).permutation(len(scores)), 2)
        yield [(scores[rows], labels[rows]) for rows in parts]


def problems():
    """Each data set's (calibration, test) pairs: random halves, or `reference` and `clean`."""
    for name, scores, labels in prediction_files():
        yield name, list(halves(scores, labels, SPLITS))
    for path in sorted((DATA / "shifts").glob("*.npz")):
        sets = np.load(path)
        if "clean.logits" in sets:
            pair = [
                (Scores.from_logits(sets[f"{part}.logits"]), sets[f"{part}.labels"])
                for part in ("reference", "clean")
            ]
            yield path.stem, [pair]


def held_out(method, pairs):
    results = []
    for reference, (scores, labels) in pairs:
        if method != "none":
            scores = calibrate.create(method).fit(*reference).transform(scores)
        results.append((metrics.nll(scores, labels), metrics.ece(scores, labels)))
    return np.mean(results, axis=0)


def compare(methods):
    table = {name: [held_out(method, pairs) for method in methods] for name, pairs in problems()}
    table["Mean"] = np.mean(list(table.values()), axis=0)
    rows = [[name, *(f"{nll:.4f} / {ece:.4f}" for nll, ece in row)] for name, row in table.items()]
    print_table(["NLL / ECE", *methods], rows)


def coverage():
    rows = []
    for name, scores, labels in prediction_files():
        cells = []
        for options in ({}, {"method": "aps"}, {"by_class": True}):
            hits, sizes = [], []
            for reference, (test, truth) in halves(scores, labels, CONFORMAL_SPLITS):
                sets = calibrate.Conformal(coverage=0.95, **options).fit(*reference).predict(test)
                hit = sets[np.arange(len(test)), truth]
                by_class = np.bincount(truth, hit) / np.bincount(truth)
                hits.append([hit.mean(), *by_class])
                sizes.append(sets.sum() / len(sets))
            overall, *classes = np.mean(hits, axis=0)
            cells.append(f"{overall:.4f} / {min(classes):.3f} / {np.mean(sizes):.2f}")
        rows.append([name, *cells])
    print_table(["Coverage / worst class / size at 0.95", "LAC", "APS", "LAC by class"], rows)


if __name__ == "__main__":
    warnings.simplefilter("error")
    compare(sys.argv[1:] or ["none", *calibrate.CALIBRATORS])
    if not sys.argv[1:]:
        coverage()
