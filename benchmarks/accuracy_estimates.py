"""The error of each label-free estimator, overall and by class, and how well each score ranks.

    python -m benchmarks.accuracy_estimates [FOLDER ...] [--plot FILE]

Reads the data's shifts folder, and each FOLDER of further families that the estimator's recipe has
made. `auto` uses weights that were fitted without the family that it is judged on.
"""

import argparse
import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness import DATA, print_table
from recipes.shifted_sets import read_sets
from surefoot import calibrate, estimate
from surefoot.estimate.auto.blend import blends_from
from surefoot.report import style

HELD_OUT = {
    family: blends_from(fold["blends"])
    for fold in json.loads(
        (Path(__file__).parents[1] / "recipes" / "score_estimator_held_out.json").read_text()
    )
    for family in fold["without"]
}
PUBLISHED = ("average-confidence", "doc", "atc", "cot", "cott", "cbpe")
RANKERS = ("nuclear-norm", "dispersity", "mano", "negative-entropy", "average-confidence", "atc")
PLOTTED = ("nuclear-norm", "average-confidence", "atc")
TARGETS = (0.9, 0.95)


@cache
def fitted(method, family, reference, labels):
    estimator = estimate.create(method).fit(reference, labels)
    getattr(estimator, "auto_", estimator).blends = HELD_OUT.get(family)
    return estimator


def estimator_for(one, method, *, prior=None, reference=True):
    known = (one.reference, tuple(one.reference_labels)) if reference else (None, None)
    estimator = fitted(method, one.family, *known)
    estimator.prior = prior
    return estimator


def family_table(title, sets, rows):
    """Means in points of each row's values, one for each set: by family, then over the families."""
    families = np.array([one.family for one in sets])
    names = list(dict.fromkeys(families))
    subsets = [True, [one.name == "clean" for one in sets], [one.skewed for one in sets]]

    def cells(values):
        values = np.array(values, float)

        def means(kept):
            masks = ((families == name) & kept & ~np.isnan(values) for name in names)
            return [100 * values[mask].mean() if mask.any() else np.nan for mask in masks]

        numbers = [*means(True), *(np.ma.masked_invalid(means(kept)).mean() for kept in subsets)]
        return [f"{number:.1f}" if np.isfinite(number) else "–" for number in numbers]

    header = [title, *names, "Mean", "Clean", "Skewed"]
    print_table(header, ([name, *cells(values)] for name, values in rows.items()))


def accuracy_tables(sets):
    truth = np.array([one.accuracy for one in sets])

    def bounds(method, prior=False, reference=True):
        results = (
            estimator_for(
                one, method, prior=one.shares if prior else None, reference=reference
            ).estimate(one.scores)
            for one in sets
        )
        return np.array([(r.value, r.low, r.high) for r in results]).T

    autos = {
        "auto": bounds("auto"),
        "auto, true prior": bounds("auto", prior=True),
        "auto, no reference": bounds("auto", reference=False),
    }
    others = {name: bounds(name) for name in PUBLISHED}
    others["average-confidence, no reference"] = bounds("average-confidence", reference=False)
    errors = {name: abs(value - truth) for name, (value, _, _) in (autos | others).items()}
    family_table("Error of the accuracy", sets, errors)
    rows = {}
    for name, (_, low, high) in autos.items():
        rows[f"{name}: coverage"] = (low <= truth) & (truth <= high)
        rows[f"{name}: width"] = high - low
    family_table("90% interval", sets, rows)


def cbpe_recalls(one):
    """Recall in the expected confusion matrix after isotonic calibration, as NannyML defines it."""
    isotonic = calibrate.Isotonic().fit(one.reference, one.reference_labels)
    probabilities = isotonic.transform(one.scores).probabilities
    given = np.eye(one.scores.n_classes)[one.scores.predictions]
    return (probabilities * given).sum(axis=0) / (probabilities.sum(axis=0) + 1e-9)


def class_figures(one):
    outlook = estimator_for(one, "auto").outlook(one.scores)
    predicted = np.bincount(one.scores.predictions, minlength=len(one.counts))
    occurs = one.counts > 0
    recall = one.right / one.counts.clip(1)
    errors = {
        "auto": abs([c.recall or 0 for c in outlook.classes] - recall),
        "CBPE": abs(cbpe_recalls(one) - recall),
    }
    figures = {f"Recall error, {name}": error[occurs].mean() for name, error in errors.items()}
    # What would remain if each class's expected recall were known: the mean of |binomial noise|.
    variance = recall * (1 - recall) / (one.counts - 1).clip(1)
    figures["Recall error, sampling alone"] = np.sqrt(2 / np.pi * variance[occurs]).mean()
    truths = {
        "recall": (recall, occurs),
        "precision": (one.right / predicted.clip(1), predicted > 0),
        "f1": (2 * one.right / (predicted + one.counts).clip(1), occurs),
        "count": (one.counts, np.ones_like(occurs)),
    }
    for name, (truth, defined) in truths.items():
        spans = [getattr(c, f"{name}_interval") for c in outlook.classes]
        low, high = np.array([(s.low, s.high) if s else (0, 0) for s in spans]).T
        figures[f"Coverage, {name}"] = ((low <= truth) & (truth <= high))[defined].mean()
        if name == "recall":
            figures["Width, recall"] = (high - low)[defined].mean()
    right = one.scores.predictions == one.labels
    for target in TARGETS:
        check = outlook.to_check(target, one.scores.confidence)
        figures[f"Unchecked rows reach {target:.0%}"] = (
            check.all() or right[~check].mean() >= target
        )
        figures[f"Rows to check for {target:.0%}"] = check.mean()
    return figures


def class_table(sets):
    figures = list(map(class_figures, sets))
    family_table("By class", sets, {name: [f[name] for f in figures] for name in figures[0]})


def fractions(sets, method, *, true_prior=False):
    estimators = (estimator_for(s, method, prior=s.shares if true_prior else None) for s in sets)
    return [e.as_fraction(e.score(one.scores)) for e, one in zip(estimators, sets, strict=True)]


def ranking_table(title, groups, methods):
    def cell(sets, row):
        method, _, true_prior = row.partition(", true")
        values = fractions(sets, method, true_prior=bool(true_prior))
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
    for judged in (sets, *map(read_sets, arguments.folders)):
        accuracy_tables(judged)
        class_table(judged)

    def grouped(families, skewed):
        return {f: [s for s in sets if s.family == f and s.skewed in skewed] for f in families}

    uneven = ("nuclear-norm", "prior-nuclear-norm", "prior-nuclear-norm, true prior")
    unskewed = grouped(("cifar10", "cifar100"), [False])
    ranking_table("R² / ρ, even classes", unskewed, (*RANKERS, "prior-nuclear-norm"))
    families = ("cifar10", "cifar100", "office", "pacs")
    ranking_table("R² / ρ, skewed", grouped(families, [True]), uneven)
    ranking_table("R² / ρ, all sets", grouped(families, [True, False]), uneven)
    if arguments.plot:
        scatter_plot(unskewed, arguments.plot)


if __name__ == "__main__":
    main()
