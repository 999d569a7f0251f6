"""The few-shot protocol: `Classifier.classify` on the test images, graded by their labels."""

import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot import metrics, progress
from surefoot.benchmark.dataset import Dataset, ExampleCount
from surefoot.benchmark.results import FewShotResult, Trial, summarise
from surefoot.classifier import Classifier
from surefoot.classifier.fitting import image_towers
from surefoot.classifier.methods import FROM_NAMES, HEAD_METHODS
from surefoot.classifier.settings import Settings
from surefoot.encode.encoder import Encoder
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples

MAX_SEEDS = 100


def few_shot(
    folder: str | os.PathLike[str],
    *,
    methods: Sequence[str] = tuple(HEAD_METHODS),
    shots: Sequence[int] = (1, 4, 16),
    seeds: int = 3,
    template: str | None = None,
    **options: Any,
) -> FewShotResult:
    """Try every method on every draw of examples, with the test images as the unlabelled pool.

    Args:
        shots: Examples a class. 0 runs once, for the methods that work from names alone.
        seeds: Draws for each number of shots.
        **options: Further options of `Classifier`.
    """
    if not methods:
        raise InputError(f"Name one or more methods, from: {', '.join(HEAD_METHODS)}.")
    data = Dataset.open(folder, template)
    options = {"cascade": False} | options  # so that every method reads the same features
    settings = {m: Settings(method=m, template=data.template, **options) for m in methods}
    draws = _draws(data, shots, seeds)
    plan = [(m, k, seed) for m in settings for k, seed in draws if k or m in FROM_NAMES]
    if not plan:
        raise InputError(f"At 0 shots, choose methods from: {', '.join(FROM_NAMES)}.")
    failures = _encode(data, list(settings.values()), list(draws.values()))
    truth = dict(zip(data.test.paths, data.test.labels, strict=True))
    truth = {path: label for path, label in truth.items() if path not in failures}
    if not truth:
        first = data.test.paths[0]
        raise InputError(f"No test image can be read. {first}: {failures[first]}.")
    trials = []
    with progress.task("Trials", len(plan)) as advance:
        for method, k, seed in plan:
            with progress.listening(progress.silent):
                trials.append(_trial(settings[method], draws[k, seed], truth, k, seed))
            advance(1)
    counts = {
        asked: ExampleCount.of(asked, [d for (k, _), d in draws.items() if k == asked], failures)
        for asked in sorted(set(shots))
    }
    return FewShotResult(
        dataset=data.name,
        model=os.fspath(settings[methods[0]].model),
        template=data.template,
        classes=len(data.classes),
        test_images=len(truth),
        shot_files=[table.name for draw in draws if (table := data.shot_file(*draw))],
        examples=counts,
        warnings=[count.warning() for count in counts.values() if count.short_classes],
        cells=summarise(trials),
        trials=trials,
        skipped=data.skipped(failures),
    )


def check_seeds(seeds: int) -> None:
    """Refuse a number of draws that no one means."""
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}, not {seeds}.")


def _draws(data: Dataset, shots: Sequence[int], seeds: int) -> dict[tuple[int, int], Examples]:
    if not shots or min(shots) < 0:
        raise InputError("Give one or more numbers of shots, each 0 or more, like 1,4,16.")
    check_seeds(seeds)
    return {
        (k, seed): data.examples(k, seed)
        for k in sorted(set(shots))
        for seed in range(seeds if k else 1)
    }


def _encode(data: Dataset, settings: list[Settings], draws: list[Examples]) -> dict[str, str]:
    """Fill the cache, so that no trial is timed on it. Returns why each unreadable file is so."""
    examples = sorted({path for drawn in draws for path in drawn.paths})
    paths = data.test.paths + examples
    for one in settings:
        towers = image_towers(one, examples, data.test.paths)
        failures = Encoder(towers, precision=one.precision, ray=one.ray).encode(paths).failures
    return {paths[row]: reason for row, reason in failures.items()}


def _trial(
    settings: Settings, examples: Examples, truth: dict[str, str], shots: int, seed: int
) -> Trial:
    classifier = Classifier.from_settings(settings)
    start = time.perf_counter()
    found = classifier.classify(list(truth), examples)
    seconds = time.perf_counter() - start
    labels, guess = np.array([truth[path] for path in found.paths]), found.estimated_accuracy
    return Trial(
        settings.method,
        shots,
        seed,
        accuracy=float((labels == found.labels).mean()),
        ece=metrics.ece(found.scores, labels),
        estimate=guess.value,
        low=guess.low,
        high=guess.high,
        seconds=seconds,
    )
