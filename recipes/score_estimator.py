"""Fit the weights of `estimate.Auto`.

It writes those that ship, and for the benchmarks those fitted without each fold of families.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from recipes import shifted_features, shifted_images
from recipes.shifted_sets import ShiftedSet, read_sets, variation
from surefoot.estimate import Auto, Estimate
from surefoot.estimate.auto.blend import WEIGHTS_FILE, Blend
from surefoot.estimate.auto.readings import Readings

HELD_OUT_FILE = Path(__file__).with_name("score_estimator_held_out.json")
# Each has one of the published families, and is left out as a whole.
FOLDS = (
    ("cifar10", "digits", "probes", "field"),
    ("cifar100", "eurosat", "fewshot", "gaussian"),
    ("office", "neu", "subgroups", "mixes"),
    ("pacs", "blood", "styles", "solar"),
)
VARIATIONS, CLEAN_VARIATIONS = 3, 12  # most sets here are shifted, and most real ones are not
UNSHIFTED_WEIGHT = 3  # without a reference, or uneven classes would read as a collapse
PRIOR_SHARE = 0.2  # of the variations, which come with a rough prior
RECALL_WEIGHT, PRECISION_WEIGHT = 0.5, 0.3  # in the loss, beside 1 for the accuracy
RIDGE, MARGIN_RIDGE = 5e-4, 3e-5
STEPS = 200
TAIL = 0.05  # for each end of the interval


@dataclass(frozen=True)
class Case:
    """One set as the estimator read it, and each class's true rows and right predictions."""

    family: str
    weight: float
    readings: Readings
    trials: float
    counts: np.ndarray
    right: np.ndarray


def main(data: Path, features: Path, work: Path) -> None:
    """Make further families of shifted sets in `work`, and fit to those and to `data`/shifts.

    Args:
        data: Has the folders images, predictions and shifts.
        features: Has SET.npz for each of the nine data sets.
    """
    make_families(data, features, work)
    cases = training_cases(read_sets(data / "shifts") + read_sets(work))
    fitted = {situation: fit_blends(of_situation) for situation, of_situation in cases.items()}
    shipped, *held_out = (
        {situation: blends[index].to_json() for situation, blends in fitted.items()}
        for index in range(1 + len(FOLDS))
    )
    text = re.sub(r"\[[^][]+]", lambda m: " ".join(m[0].split()), json.dumps(shipped, indent=1))
    WEIGHTS_FILE.write_text(text + "\n")
    lines = (json.dumps({"without": f, "blends": b}) for f, b in zip(FOLDS, held_out, strict=True))
    HELD_OUT_FILE.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def make_families(data: Path, features: Path, folder: Path) -> None:
    """Write each FAMILY_CLASSIFIER.npz that `folder` lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in (
        *shifted_features.makers(features, data / "predictions"),
        *shifted_images.makers(data / "images"),
    ):
        if not (path := folder / f"{name}.npz").exists():
            arrays: dict[str, np.ndarray] = {}
            for key, (logits, labels) in make(
                np.random.default_rng(zlib.crc32(name.encode()))
            ).items():
                arrays |= {f"{key}.logits": logits.astype(np.float16), f"{key}.labels": labels}
            np.savez(path, allow_pickle=False, **arrays)


def training_cases(sets: Sequence[ShiftedSet]) -> dict[str, list[Case]]:
    """For each situation, the readings of every set and of random variations on it."""
    rng, sizes = np.random.default_rng(0), Counter(original.family for original in sets)
    cases: dict[str, list[Case]] = {}
    for original in sets:
        count = CLEAN_VARIATIONS if original.name == "clean" else VARIATIONS
        for varied in [original, *(variation(original, rng) for _ in range(count))]:
            prior = None
            if varied is not original and rng.random() < PRIOR_SHARE:
                roughly = np.exp(0.1 * rng.standard_normal(len(varied.shares)))
                prior = (varied.shares + 0.2 / len(varied.labels)) * roughly
            weight = (1 + (varied is original)) / sizes[original.family] ** 0.7
            fitted = Auto(prior=prior).fit(varied.reference, varied.reference_labels)
            assert fitted.calibrator_ is not None
            for estimator, scores in (
                (fitted, varied.scores),
                (Auto(prior=prior, calibrated=True), fitted.calibrator_.transform(varied.scores)),
                (Auto(prior=prior), varied.scores.scaled(np.exp(0.3 * rng.standard_normal()))),
            ):
                readings, trials = estimator.read(scores)
                unshifted = estimator is not fitted and original.name.endswith("clean")
                share = weight * (UNSHIFTED_WEIGHT if unshifted else 1)
                case = Case(original.family, share, readings, trials, varied.counts, varied.right)
                cases.setdefault(estimator.situation, []).append(case)
    return cases


def fit_blends(cases: Sequence[Case]) -> list[Blend]:
    """The blend that ships, then one without each fold. Margins fit held-out errors."""
    folds = ((), *FOLDS)
    blends = [fit_weights([c for c in cases if c.family not in fold]) for fold in folds]
    without = {family: blend for fold, blend in zip(folds, blends, strict=True) for family in fold}
    weighed = [without.get(c.family, blends[0]).weigh(c.readings) for c in cases]
    values = np.array([tally.right.sum() / tally.true.sum() for tally, _ in weighed])
    terms = np.array([terms for _, terms in weighed])
    for index, fold in enumerate(folds):
        kept = np.flatnonzero([case.family not in fold for case in cases])
        margins = fit_margins([cases[row] for row in kept.tolist()], values[kept], terms[kept])
        blends[index] = replace(blends[index], margins=margins)
    return blends


def fit_weights(cases: Sequence[Case]) -> Blend:
    """The blend of least absolute error in accuracy, recall and precision, without margins."""
    first = cases[0].readings
    columns = [
        np.concatenate([np.broadcast_to(c.readings.features[name], len(c.counts)) for c in cases])
        for name in first.features
    ]
    scaling = np.array([np.mean(columns, axis=1), np.std(columns, axis=1)]).round(3)
    blend = Blend(
        tuple(first.explanations), tuple(first.features), scaling, np.empty(0), np.empty(0)
    )
    # Classes run along the last axis, where the softmax over explanations is far quicker.
    features, rights, log_missed = (
        torch.tensor(np.concatenate(arrays).T.copy(), dtype=torch.float32)
        for arrays in zip(*(blend.inputs(case.readings) for case in cases), strict=True)
    )
    case_of = torch.tensor(np.repeat(np.arange(len(cases)), [len(case.counts) for case in cases]))
    counts = torch.tensor(np.concatenate([case.counts for case in cases]), dtype=torch.float32)
    found = torch.tensor(np.concatenate([case.right for case in cases]), dtype=torch.float32)

    def by_case(values: Tensor) -> Tensor:
        return torch.zeros(len(cases)).index_add(0, case_of, values)

    rows, occurs, count = by_case(counts), (counts > 0).float(), len(blend.explanations)
    shares = _case_shares(cases).float()

    def loss(weights: Tensor) -> Tensor:
        logits = weights @ features
        right = (logits[:count].softmax(0) * rights).sum(0)
        missed = ((logits[count:-1].softmax(0) * log_missed).sum(0) + logits[-1]).exp()
        missed = missed * ((rows - by_case(right)) / by_case(missed))[case_of]
        recall_errors = (right / (right + missed + 1e-3) - found / counts.clamp(min=1)).abs()
        errors = (
            by_case(right - found).abs() / rows
            + RECALL_WEIGHT * by_case(occurs * recall_errors) / by_case(occurs)
            + PRECISION_WEIGHT * by_case((right - found).abs()) / rows
        )
        return shares @ errors + RIDGE * weights[:, :-1].square().sum()

    return replace(blend, weights=_minimise(loss, torch.zeros(2 * count + 1, len(features))))


def fit_margins(cases: Sequence[Case], values: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The margins down and up that each leave out `TAIL` of the errors, by quantile regression."""
    errors = values - [case.right.sum() / case.counts.sum() for case in cases]
    sampling = [Estimate.of_proportion(v, c.trials) for v, c in zip(values, cases, strict=True)]
    least = torch.tensor([[e.value - e.low, e.high - e.value] for e in sampling]).T
    scale = terms[:, :-1].std(axis=0)
    standardise = np.diag([*(1 / scale), 1])
    standardise[:-1, -1] = -terms[:, :-1].mean(axis=0) / scale
    scaled, shares = torch.tensor(standardise @ terms.T), _case_shares(cases)
    signed = torch.tensor(np.array([errors, -errors]))

    def loss(margins: Tensor) -> Tensor:
        beyond = signed - torch.hypot(least, (margins @ scaled).exp())
        pinball = torch.maximum((1 - TAIL) * beyond, -TAIL * beyond)
        return (pinball @ shares).sum() + MARGIN_RIDGE * margins[:, :-1].square().sum()

    start = torch.zeros(2, len(scaled), dtype=torch.float64)
    start[:, -1] = np.log(0.1)
    return _minimise(loss, start) @ standardise


def _case_shares(cases: Sequence[Case]) -> Tensor:
    weights = torch.tensor([case.weight for case in cases], dtype=torch.float64)
    return weights / weights.sum()


def _minimise(loss: Callable[[Tensor], Tensor], start: Tensor) -> np.ndarray:
    optimizer = torch.optim.Adam([start.requires_grad_()], 0.03, betas=(0.9, 0.95))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.02, STEPS)
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss(start).backward()
        optimizer.step()
        schedule.step()
    return start.detach().double().numpy()
