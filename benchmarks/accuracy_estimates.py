"""The error of each label-free estimator, and how well each score ranks shifted test sets.

    python benchmarks/accuracy_estimates.py [FOLDER ...] [--plot FILE]

Reads ../shared/data/shifts, and each FOLDER that shift_families.py has filled. `auto` uses the
weights that refit_auto.py fitted without the family that it is judged on.
"""

import argparse
import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import DATA, print_table
from recipes.refit_auto import HELD_OUT_FILE
from recipes.shift_sets import read_sets
from surefoot import estimate
from surefoot.estimate.auto.blend import blends_from
from surefoot.report import style

HELD_OUT = json.loads(HELD_OUT_FILE.read_text())
PUBLISHED = ("average-confidence", "doc", "atc", "cot", "cott", "cbpe")
RANKERS = ("nuclear-norm", "dispersity", "mano", "negative-entropy", "average-confidence", "atc")
PLOTTED = ("nuclear-norm", "average-confidence", "atc")


@cache
def fitted(method, family, reference, labels):
    estimator = estimate.create(method)
    if method == "auto" and family in HELD_OUT:  # the shipped weights never saw any other
        estimator.blends = blends_from(HELD_OUT[family])
    return estimator.fit(reference, labels)


def estimator_for(one, method, *, prior=None, reference=True):
    known = (one.reference, tuple(one.reference_labels)) if reference else (None, None)
    estimator = fitted(method, one.family, *known)
    estimator.prior = prior
    return estimator


def error_tables(sets):
    families = np.array([one.family for one in sets])
    names = list(dict.fromkeys(families))
    truth = np.array([one.accuracy for one in sets])
    subsets = [[one.name == "clean" for one in sets], [one.skewed for one in sets]]

    def cells(values):
        def means(kept):
            masks = (np.logical_and(families == name, kept) for name in names)
            return [100 * values[mask].mean() for mask in masks if mask.any()]

        numbers = [*means(True), *(np.mean(means(kept)) for kept in (True, *subsets))]
        return [f"{number:.1f}" for number in numbers]

    def bounds(estimators):
        results = (e.estimate(one.scores) for e, one in zip(estimators, sets, strict=True))
        return np.array([(r.value, r.low, r.high) for r in results]).T

    autos = {
        "auto": bounds(estimator_for(one, "auto") for one in sets),
        "auto, true prior": bounds(estimator_for(one, "auto", prior=one.shares) for one in sets),
        "auto, no reference": bounds(estimator_for(one, "auto", reference=False) for one in sets),
    }
    baselines = {name: bounds(estimator_for(one, name) for one in sets) for name in PUBLISHED}
    for name in ("average-confidence", "cot"):
        alone = (estimator_for(one, name, reference=False) for one in sets)
        baselines[f"{name}, no reference"] = bounds(alone)
    header = [*names, "Mean", "Clean", "Skewed"]
    print_table(
        ["Error in points", *header],
        ([name, *cells(abs(value - truth))] for name, (value, _, _) in (autos | baselines).items()),
    )
    rows = []
    for name, (_, low, high) in autos.items():
        rows.append([f"{name}: coverage", *cells((low <= truth) & (truth <= high))])
        rows.append([f"{name}: width", *cells(high - low)])
    print_table(["90% interval", *header], rows)


def fractions(sets, method, *, true_prior=False):
    estimators = (estimator_for(s, method, prior=s.shares if true_prior else None) for s in sets)
    return [e.as_fraction(e.score(one.scores)) for e, one in zip(estimators, sets, strict=True)]


def ranking_table(title, groups, methods):
    def cell(sets, method):
        values = fractions(sets, method, true_prior=method.startswith("prior"))
        truth = [one.accuracy for one in sets]
        line = estimate.ProbitLine.fit(values, truth)
        return f"{line.r_squared:.3f} / {spearmanr(values, truth).statistic:.3f}"

    print_table(
        [title, *groups],
        ([method, *(cell(sets, method) for sets in groups.values())] for method in methods),
    )


def scatter_plot(groups, path):
    with style.figure(width=9.6, height=3.2) as figure:
        for ax, method in zip(figure.subplots(1, 3, sharey=True), PLOTTED, strict=True):
            for (family, sets), marker in zip(groups.items(), style.MARKERS, strict=False):
                values, truth = fractions(sets, method), [one.accuracy for one in sets]
                line = estimate.ProbitLine.fit(values, truth)
                grid = np.linspace(min(values), max(values))
                curve = ax.plot(grid, [line.estimate(x).value for x in grid], linewidth=1)[0]
                label = f"{family}: R² {line.r_squared:.2f}"
                ax.scatter(values, truth, 16, curve.get_color(), marker=marker, label=label)
            ax.set_xlabel(method)
            style.percent(ax, "y")
            ax.legend()
        figure.axes[0].set_ylabel("Accuracy")
        style.save(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    sets = read_sets(DATA / "shifts")
    error_tables(sets)

    def grouped(families, skewed):
        return {f: [s for s in sets if s.family == f and s.skewed == skewed] for f in families}

    unskewed = grouped(("cifar10", "cifar100"), skewed=False)
    ranking_table("R² / ρ, unskewed", unskewed, RANKERS)
    skewed = grouped(("cifar10", "cifar100", "office", "pacs"), skewed=True)
    ranking_table("R² / ρ, skewed", skewed, ("nuclear-norm", "prior-nuclear-norm"))
    if arguments.plot:
        scatter_plot(unskewed, arguments.plot)
    for folder in arguments.folders:
        error_tables(read_sets(folder))


if __name__ == "__main__":
    main()
