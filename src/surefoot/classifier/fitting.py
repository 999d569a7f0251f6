"""From examples, class names and unlabelled images to a model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from surefoot import progress
from surefoot._utils.priors import parse_prior
from surefoot.adapt import Head
from surefoot.adapt.task import Task
from surefoot.classifier import findings, inputs, tuning
from surefoot.classifier.features import Features
from surefoot.classifier.methods import METHODS, create_head
from surefoot.classifier.model import Model
from surefoot.classifier.names import merge_names
from surefoot.classifier.results import FitSummary
from surefoot.classifier.settings import Settings
from surefoot.encode import checkpoint
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.text import TextSide
from surefoot.encode.tower import Tower
from surefoot.encode.towers import ClipImageTower, DinoTower
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import Listing
from surefoot.openset.novelty import Novelty


def fit_model(
    settings: Settings, examples: Examples, named: tuple[str, ...], unlabelled: Listing | None
) -> tuple[Model, FitSummary]:
    """Fit on the examples, the `named` classes and a sample of the unlabelled images."""
    classes = merge_names(examples.classes, named)
    prior = None if settings.prior is None else parse_prior(settings.prior, classes)
    text = TextSide(Checkpoint.resolve(settings.model), settings.template)
    names = text.embed(classes)  # first, since a bad prompt should not wait for the images

    inputs.check_count(examples)
    no_images, no_labels = {"embedding": names[:0]}, np.zeros(0, np.int64)
    blank = Task(
        classes, no_images, no_labels, no_labels, no_images, names, text.logit_scale(), prior
    )
    features, sample = Features(settings, blank), inputs.sample_listing(unlabelled)

    towers = image_towers(settings, examples.paths, sample.paths)
    if settings.fast:
        towers = features.cheapest_towers(towers, examples)
    encoder = features.checked_encoder(towers, examples.paths, sample.paths)
    labelled = inputs.encode_examples(encoder, examples)
    pool = inputs.encode_pool(encoder, sample, labelled)
    task = features.task(encoder, labelled, pool.digests)
    head: Head
    if settings.method in tuning.TUNERS:
        towers, text, head = tuning.fit_tuned(
            settings, task=task, paths=labelled.paths, text=text, encoder=encoder
        )
    else:
        with progress.task("Fitting"):
            head = create_head(settings.method, pid=settings.pid).fit(task)
    # A tuned tower's features are not those of `task`.
    novelty = Novelty.fit(task) if towers == encoder.towers else None

    used = replace(
        settings,
        model=text.checkpoint.name,
        prior=None if prior is None else prior.tolist(),
        precision=encoder.runtime.precision,
    )
    origin = {name: value for name, value in vars(used).items() if name != "ray"}
    origin["examples"] = {
        "path": labelled.paths,
        "label": labelled.labels,
        "group": labelled.groups.tolist(),
    }
    held_out = getattr(head, "held_out_", None)
    summary = FitSummary(
        method=settings.method,
        encoders=[tower.describe() for tower in towers],
        precision=used.precision,
        examples=dict.fromkeys(classes, 0) | Counter(labelled.labels),
        unlabelled=len(pool.digests),
        encoded=len(features.fresh),
        suspects=findings.suspects(held_out, task.labels, labelled.paths),
        skipped_examples=labelled.skipped,
        skipped_unlabelled=pool.skipped,
        held_out=findings.reliability(held_out, task.labels),
    )
    side = text if "embedding" in task.examples else None
    return Model(classes, towers, head, side, novelty, origin), summary


def image_towers(settings: Settings, examples: list[str], pool: list[str]) -> list[Tower]:
    """The encoders that a fit on these files reads. SimCLR, if asked for, is trained now."""
    towers: list[Tower] = [ClipImageTower(Checkpoint.resolve(settings.model))]
    if settings.method in METHODS and "ssl" in METHODS[settings.method]().views:
        # The pool alone, so that one more example does not start SimCLR afresh.
        towers += _self_supervised(settings, pool or examples)
    return towers


def _self_supervised(settings: Settings, paths: list[str]) -> list[Tower]:
    if settings.ssl == "none" or not paths:
        if settings.method != "auto":
            raise InputError(
                f"The method {settings.method} needs images and a self-supervised encoder (--ssl)."
            )
        return []
    if settings.ssl == "dinov2":
        return [DinoTower(Checkpoint.resolve(checkpoint.DINOV2_CHECKPOINT))]

    from surefoot.train.simclr import Schedule, simclr_tower

    steps = settings.simclr_steps
    return [simclr_tower(paths, Schedule() if steps is None else Schedule(steps=steps))]
