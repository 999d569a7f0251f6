"""From answers to figures."""

from collections.abc import Sequence
from dataclasses import fields, replace
from statistics import fmean, harmonic_mean
from typing import Any, TypeVar, cast

import numpy as np

from surefoot import metrics
from surefoot._utils.rows import unit
from surefoot.adapt.tuned.head import TunedHead
from surefoot.benchmark.base_to_new.results import (
    Accuracy,
    ClassPoint,
    EmbeddingMap,
    Errors,
    MethodResult,
    Tuning,
)
from surefoot.benchmark.base_to_new.trial import Answers
from surefoot.calibrate import DistanceAware
from surefoot.scores import Scores

T = TypeVar("T", Accuracy, Errors)
Trial = dict[str, Answers]

BINS = 10
SWEEP = (1, 2, 3, 5, 10, 20, 50)
MAPPED_IMAGES = 200


def grade(method: str, trials: Sequence[Trial]) -> MethodResult:
    """The figures of one method's trials, one for each seed."""
    accuracies = [_accuracy(trial) for trial in trials]
    errors = [_mean(same) for same in zip(*map(_errors, trials), strict=True)]
    new = [trial["new"] for trial in trials]
    levels = {name: _levels(new, name) for name in new[0].scores if name in ("none", "dac")}
    tuning = _tuning(trials) if "dac" in levels else None
    return MethodResult(method, _mean(accuracies), accuracies, errors, levels, tuning)


def _accuracy(trial: Trial) -> Accuracy:
    right = {subset: a.scores["none"].predictions == a.labels for subset, a in trial.items()}
    mixed = trial["mixed"]
    is_base = mixed.labels < len(trial["base"].model.classes)

    def halves(correct: np.ndarray) -> tuple[float, float]:
        return float(correct[is_base].mean()), float(correct[~is_base].mean())

    ungated: tuple[float | None, float | None] = None, None
    if isinstance(head := mixed.model.head, TunedHead):
        ungated = halves(head.tuned_logits(mixed.views).argmax(axis=1) == mixed.labels)
    overall = {subset: float(correct.mean()) for subset, correct in right.items()}
    both = halves(right["mixed"])
    return Accuracy(
        overall["base"],
        overall["new"],
        overall["mixed"],
        *both,
        float(harmonic_mean(both)),
        *ungated,
    )


def _errors(trial: Trial) -> list[Errors]:
    return [
        Errors(
            subset,
            calibrator,
            metrics.accuracy(scores, answers.labels),
            metrics.ece(scores, answers.labels, BINS),
            metrics.ece(scores, answers.labels, BINS, binning="mass"),
            metrics.weighted_mce(scores, answers.labels, BINS),
            metrics.piece(scores, answers.labels, BINS, proximity=answers.proximity),
        )
        for subset, answers in trial.items()
        for calibrator, scores in answers.scores.items()
    ]


def _mean(rows: Sequence[T]) -> T:
    numbers = [f.name for f in fields(rows[0]) if isinstance(getattr(rows[0], f.name), float)]
    means: dict[str, Any] = {name: fmean(getattr(row, name) for row in rows) for name in numbers}
    return replace(rows[0], **means)


def _levels(seeds: list[Answers], calibrator: str) -> tuple[metrics.ReliabilityBin, ...]:
    pooled = Scores.from_logits(np.concatenate([a.scores[calibrator].logits for a in seeds]))
    return metrics.reliability(pooled, np.concatenate([a.labels for a in seeds]), BINS)


def _tuning(trials: Sequence[Trial]) -> Tuning:
    def ece_at(neighbours: int, new: Answers) -> float:
        head = _head(new)
        dac = DistanceAware(head.frozen_base_, head.tuned_base_, neighbours=neighbours)
        scores = dac.transform(new.scores["none"], head.frozen_, head.text_)
        return metrics.ece(scores, new.labels, BINS)

    first, mixed = trials[0], trials[0]["mixed"]
    counts = [k for k in SWEEP if k <= len(_head(mixed).base_)]
    sweep = {k: fmean(ece_at(k, trial["new"]) for trial in trials) for k in counts}
    points = [point for subset in ("base", "new") for point in _class_points(first[subset], subset)]
    return Tuning(sweep, points, *_maps(mixed))


def _class_points(answers: Answers, subset: str) -> list[ClassPoint]:
    head, predictions = _head(answers), answers.scores["none"].predictions
    dac = DistanceAware(head.frozen_base_, head.tuned_base_)
    figures = np.c_[
        *dac.proximities(head.frozen_, head.text_), dac.scales(head.frozen_, head.text_)
    ]

    def gap(calibrator: str, column: int) -> float | None:
        rows = predictions == column
        scores = answers.scores[calibrator]
        return metrics.signed_gap(scores[rows], answers.labels[rows]) if rows.any() else None

    return [
        ClassPoint(name, subset == "base", before, after, scale, gap("none", c), gap("dac", c))
        for c, (name, (before, after, scale)) in enumerate(
            zip(head.classes_, figures.tolist(), strict=True)
        )
    ]


def _maps(mixed: Answers) -> tuple[EmbeddingMap, EmbeddingMap]:
    """Before and after tuning, on the same axes, which names and images shape equally."""
    head, step = _head(mixed), -(-len(mixed.labels) // MAPPED_IMAGES)
    images = mixed.frozen_images[::step], unit(mixed.views["embedding"][::step])
    clouds = [head.frozen_, images[0], unit(head.text_), images[1]]
    centre = np.mean([cloud.mean(axis=0) for cloud in clouds], axis=0)
    spread = np.concatenate([(cloud - centre) / np.sqrt(len(cloud)) for cloud in clouds])
    axes = np.linalg.eigh(spread.T @ spread).eigenvectors[:, :-3:-1]
    flat = [[(x, y) for x, y in ((cloud - centre) @ axes).tolist()] for cloud in clouds]
    return EmbeddingMap(*flat[:2]), EmbeddingMap(*flat[2:])


def _head(answers: Answers) -> TunedHead:
    return cast(TunedHead, answers.model.head)
