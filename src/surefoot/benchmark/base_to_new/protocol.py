"""Running the protocol."""

import os
from collections.abc import Sequence
from typing import Any

from surefoot.benchmark.base_to_new.grading import grade
from surefoot.benchmark.base_to_new.results import BaseToNewResult
from surefoot.benchmark.base_to_new.split import Split
from surefoot.benchmark.base_to_new.trial import run_trial
from surefoot.benchmark.dataset import Dataset, ExampleCount
from surefoot.benchmark.few_shot import check_seeds
from surefoot.classifier.methods import PROMPT_TUNERS
from surefoot.classifier.settings import Settings
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ClipImageTower
from surefoot.errors import InputError, choose

HEADS = ("zero-shot", "auto")
DEFAULT_METHODS = (*HEADS, "coop")


def base_to_new(
    folder: str | os.PathLike[str],
    *,
    methods: Sequence[str] = DEFAULT_METHODS,
    shots: int = 16,
    seeds: int = 1,
    test_limit: int | None = None,
    template: str | None = None,
    tuner_steps: int | None = None,
    **options: Any,
) -> BaseToNewResult:
    """Fit each method on examples of the base classes, and grade it on base, new and all classes.

    Args:
        methods: Prompt tuners, "zero-shot" and "auto".
        seeds: Draws of the examples.
        test_limit: The most test images of each class.
        **options: Further options of `Classifier`.
    """
    check_seeds(seeds)
    counts = {"methods": len(methods), "shots": shots, "test images a class": test_limit}
    for what, number in counts.items():
        if number is not None and number < 1:
            raise InputError(f"The number of {what} must be at least 1, not {number}.")
    data = Dataset.open(folder, template)
    options = {"cascade": False} | options  # so that every method reads the same features
    settings = []
    for method in dict.fromkeys(methods):
        choose(dict.fromkeys([*HEADS, *PROMPT_TUNERS]), method, "method for base-to-new")
        steps = tuner_steps if method in PROMPT_TUNERS else None
        settings.append(
            Settings(method=method, template=data.template, tuner_steps=steps, **options)
        )
    splits, failures = _readable_splits(data, settings[0], shots, seeds, test_limit)
    count = ExampleCount.of(shots, [split.examples for split in splits], failures)
    return BaseToNewResult(
        dataset=data.name,
        model=os.fspath(settings[0].model),
        template=data.template,
        shots=shots,
        seeds=seeds,
        base_classes=splits[0].base,
        new_classes=splits[0].new,
        test_images=len(splits[0].test),
        examples=count,
        warnings=[count.warning()] if count.short_classes else [],
        methods=[grade(s.method, [run_trial(s, split) for split in splits]) for s in settings],
        skipped=data.skipped(failures),
    )


def _readable_splits(
    data: Dataset, settings: Settings, shots: int, seeds: int, test_limit: int | None
) -> tuple[list[Split], dict[str, str]]:
    """Draw again until every image that is drawn can be read. Also says why the others cannot."""
    towers = [ClipImageTower(Checkpoint.resolve(settings.model))]
    encoder = Encoder(towers, precision=settings.precision, ray=settings.ray)
    failures: dict[str, str] = {}
    while True:
        splits = [Split.draw(data, shots, seed, test_limit, failures) for seed in range(seeds)]
        paths = sorted({p for s in splits for p in (*s.examples.paths, *s.validation, *s.test)})
        found = {paths[row]: reason for row, reason in encoder.encode(paths).failures.items()}
        if found.keys() <= failures.keys():
            return splits, failures
        failures |= found
