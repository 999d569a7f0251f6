"""Refit the weights of the default accuracy estimator.

    python recipes/refit_auto.py [FOLDER ...]

Learns from ../shared/data/shifts and from each FOLDER that shift_families.py has filled. Writes the
weights that ship, and for accuracy_estimates.py, those fitted without each family in turn.
"""

import json
import re
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.harness import DATA
from recipes.shift_sets import read_sets, variation
from surefoot.estimate import Estimate
from surefoot.estimate.auto import Auto
from surefoot.estimate.auto.blend import WEIGHTS_FILE, Blend

HELD_OUT_FILE = Path(__file__).with_name("held_out_weights.json")
BASIC = ("mix", "offset", "collapse", "chance")
EXPLANATIONS = {
    "reference": (*BASIC, "faded"),
    "reference, clusters": (*BASIC, "clusters", "free clusters"),
    "calibrated": (*BASIC, "faded"),
    "calibrated, clusters": (*BASIC, "faded", "free clusters"),
    "unknown": (*BASIC, "faded"),
    "unknown, clusters": (*BASIC, "faded", "free clusters"),
}
RIDGE = 1.5e-4  # held-out error is flat from 1e-4 to 2e-4
DOUBT_RIDGE = 3e-5
TAIL = 0.04  # for each side: at 5%, families that were left out were covered less than 90%
SIMULATED = "gaussian"  # unlike all the rest, so its errors when left out say nothing of real ones
SMOOTHING = 0.01  # of the absolute error and of the pinball loss, so that L-BFGS applies


@dataclass(frozen=True)
class Case:
    family: str
    accuracy: float
    weight: float
    readings: object
    trials: float


def training_cases(sets):
    """For each situation, the readings of every set and of random variations on it."""
    rng = np.random.default_rng(0)
    sizes = Counter(original.family for original in sets)
    cases = {situation: [] for situation in EXPLANATIONS}
    for original in sets:
        # Most sets here are shifted and most real ones are not, so clean sets get more variations.
        count = 16 if original.name == "clean" else 3
        for varied in [original, *(variation(original, rng) for _ in range(count))]:
            prior = None
            if varied is not original and rng.random() < 0.2:
                roughly = np.exp(0.1 * rng.standard_normal(len(varied.shares)))
                prior = (varied.shares + 0.2 / len(varied.labels)) * roughly
            weight = (1 + (varied is original)) / sizes[original.family] ** 0.7
            fitted = Auto(prior=prior).fit(varied.reference, varied.reference_labels)
            for estimator, scores in (
                (fitted, varied.scores),
                (Auto(prior=prior, calibrated=True), fitted.calibrator_.transform(varied.scores)),
                (Auto(prior=prior), varied.scores.scaled(np.exp(0.3 * rng.standard_normal()))),
            ):
                situation, readings, trials = estimator.read(scores)
                readings = replace(readings, restored=None)  # too large to keep
                case = Case(original.family, varied.accuracy, weight, readings, trials)
                for name in {situation, situation.removesuffix(", clusters")}:
                    cases[name].append(case)
    return cases


def standardised(terms):
    """Rows of `terms` at unit scale but for the last, and a map back for their coefficients."""
    scale = terms[:-1].std(axis=1) + 1e-9
    back = np.diag([*(1 / scale), 1])
    back[:-1, -1] = -terms[:-1].mean(axis=1) / scale
    return back @ terms, back


def ridge_fit(loss, start, ridge):
    """Minimise `loss`, which also gives its gradient. The last column of `start` goes unshrunk."""
    shrunk = np.append(np.full(start.shape[1] - 1, ridge), ridge / 20)

    def objective(flat):
        matrix = flat.reshape(start.shape)
        value, gradient = loss(matrix)
        value, gradient = value + (shrunk * matrix**2).sum(), gradient + 2 * shrunk * matrix
        return 100 * value, 100 * gradient.ravel()

    result = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", tol=3e-7)
    return result.x.reshape(start.shape)


def columns(cases):
    weights = np.array([case.weight for case in cases])
    return np.array([case.accuracy for case in cases]), weights / weights.sum()


def fit_trust(cases, explanations):
    """The blend of least absolute error, as yet without an interval."""
    signs = min((tuple(case.readings.signs) for case in cases), key=len)
    truth, weights = columns(cases)
    accuracies = np.array([[c.readings.accuracies[k] for c in cases] for k in explanations])
    terms = np.array([[*(c.readings.signs[k] for k in signs), 1] for c in cases]).T
    terms, back = standardised(terms)

    def loss(trust):
        shares = np.exp(trust @ terms)
        shares /= shares.sum(axis=0)
        value = (shares * accuracies).sum(axis=0)
        error = np.hypot(value - truth, SMOOTHING)
        slope = weights * (value - truth) / error
        return weights @ error, (shares * (accuracies - value) * slope) @ terms.T

    trust = ridge_fit(loss, np.zeros((len(explanations), len(terms))), RIDGE)
    return Blend(explanations, signs, trust @ back, None)


def fit_doubt(cases, weighed):
    """The reach down and up that each leave out `TAIL` of the errors in `weighed`."""
    truth, weights = columns(cases)
    values = np.array([value for value, _ in weighed])
    terms, back = standardised(np.array([terms for _, terms in weighed]).T)
    sampling = [Estimate.of_proportion(v, c.trials) for v, c in zip(values, cases, strict=True)]
    least = np.array([[e.value - e.low, e.high - e.value] for e in sampling]).T
    errors = np.array([values - truth, truth - values])

    def loss(doubt):
        extra = np.exp(doubt @ terms)
        reach = np.hypot(least, extra)
        beyond = errors - reach
        size = np.hypot(beyond, SMOOTHING / 4)
        pinball, slope = size / 2 + (0.5 - TAIL) * beyond, beyond / size / 2 + 0.5 - TAIL
        return (pinball @ weights).sum(), -(weights * slope * extra**2 / reach) @ terms.T

    start = np.zeros((2, len(terms)))
    start[:, -1] = np.log(0.1)
    return ridge_fit(loss, start, DOUBT_RIDGE) @ back


def fit_blends(cases, explanations):
    """The blend that ships, under None, and under each family one that was fitted without it.

    Intervals are fitted to the errors made on real families that were left out.
    """
    blends = {
        family: fit_trust([case for case in cases if case.family != family], explanations)
        for family in (None, *dict.fromkeys(case.family for case in cases))
    }
    real = [case for case in cases if case.family != SIMULATED]
    weighed = [blends[case.family].weigh(case.readings) for case in real]
    for family, blend in blends.items():
        others = [pair for pair in zip(real, weighed, strict=True) if pair[0].family != family]
        blends[family] = replace(blend, doubt=fit_doubt(*zip(*others, strict=True)))
    return blends


def stored(fitted, family):
    """The blends that were fitted without `family`, in the form that `blends_from` reads."""

    def entry(blend):
        trust = zip((*blend.signs, "intercept"), blend.trust.T.round(3).tolist(), strict=True)
        doubt = blend.doubt.round(3).tolist()
        return {"explanations": blend.explanations, "trust": dict(trust), "doubt": doubt}

    return {
        situation: entry(blends.get(family, blends[None])) for situation, blends in fitted.items()
    }


def write_weights(fitted):
    text = json.dumps(stored(fitted, None), indent=1)
    WEIGHTS_FILE.write_text(re.sub(r"\[[^][]+]", lambda m: " ".join(m[0].split()), text) + "\n")
    families = [family for family in fitted["reference"] if family]
    lines = (f'"{family}": {json.dumps(stored(fitted, family))}' for family in families)
    HELD_OUT_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    folders = [DATA / "shifts", *map(Path, sys.argv[1:])]
    cases = training_cases([one for folder in folders for one in read_sets(folder)])
    write_weights({name: fit_blends(cases[name], EXPLANATIONS[name]) for name in EXPLANATIONS})
    print(f"Wrote {WEIGHTS_FILE} and {HELD_OUT_FILE}")


if __name__ == "__main__":
    main()
