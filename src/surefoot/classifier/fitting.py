"""From examples, class names and unlabelled images to a model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from surefoot import progress
from surefoot._utils.labels import match_label, some
from surefoot._utils.priors import parse_prior
from surefoot.adapt import Head
from surefoot.adapt.task import Task
from surefoot.classifier import findings, methods, precision, tuning
from surefoot.classifier.examples import EncodedExamples, check_count, encode_examples
from surefoot.classifier.image_set import Batch, ImageSet
from surefoot.classifier.model import Model
from surefoot.classifier.names import merge_names
from surefoot.classifier.results import FitSummary
from surefoot.classifier.scoring import Scorer
from surefoot.classifier.settings import Settings
from surefoot.encode import checkpoint
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.text import TextSide
from surefoot.encode.tower import Tower
from surefoot.encode.towers import ClipImageTower, DinoTower
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.openset.novelty import Novelty

# A larger pool adds little to a head, and would make time and memory grow with the folder.
MAX_POOL = 10_000


def fit_model(
    settings: Settings,
    examples: Examples,
    named: tuple[str, ...],
    example_images: ImageSet,
    unlabelled: ImageSet,
) -> tuple[Scorer, FitSummary]:
    """Fit on the examples, the `named` classes and a sample of the unlabelled images."""
    check_count(examples)
    classes = merge_names(examples.classes, named)
    background = settings.background and match_label(settings.background, classes)
    if settings.background is not None and not background:
        raise InputError(
            f"The background {settings.background!r} is not one of the classes {some(classes)}."
        )
    if examples.in_memory and settings.method in methods.PROMPT_TUNERS:
        raise InputError(f"The prompt tuner {settings.method} needs its examples as files.")
    prior = None if settings.prior is None else parse_prior(settings.prior, classes)
    text = TextSide(Checkpoint.resolve(settings.model), settings.template)
    names = text.embed(classes)  # first, since a bad prompt should not wait for the images

    sample = np.sort(unlabelled.order[:MAX_POOL])
    encoder = checked_encoder(settings, example_images, unlabelled, sample)
    taught = encode_examples(encoder, examples, example_images)
    pool = _distinct(unlabelled.read(encoder, sample), taught)
    unlabelled.check_readable()
    task = _task(classes, taught, pool, names, text.logit_scale(), prior)

    head: Head
    towers = encoder.towers
    if settings.method in methods.PROMPT_TUNERS:
        towers, text, head = tuning.fit_tuned(
            settings, task=task, paths=taught.paths, text=text, encoder=encoder
        )
    else:
        with progress.task("Fitting"):
            head = methods.create_head(settings.method, pid=settings.pid).fit(task)
    # A tuned tower's features are not those of `task`.
    novelty = Novelty.fit(task) if towers == encoder.towers else None
    if towers != encoder.towers:
        encoder = Encoder(towers, precision=encoder.runtime.precision, ray=settings.ray)

    used = replace(
        settings,
        model=text.checkpoint.name,
        prior=None if prior is None else dict(zip(classes, prior.tolist(), strict=True)),
        background=background,
        precision=encoder.runtime.precision,
    )
    origin = used.to_origin()
    origin["examples"] = {
        "path": taught.paths,
        "label": taught.labels,
        "group": taught.groups,
        "digest": [digest.hex() for digest in taught.batch.digests],
        "confirmed": taught.confirmed,
    }
    held_out = getattr(head, "held_out_", None)
    summary = FitSummary(
        method=settings.method,
        encoders=[tower.describe() for tower in towers],
        precision=used.precision,
        examples=dict.fromkeys(classes, 0) | Counter(taught.labels),
        unlabelled=len(pool.rows),
        encoded=len(example_images.fresh | unlabelled.fresh),
        suspects=findings.suspects(held_out, task.labels, taught.paths),
        skipped_examples=taught.skipped,
        skipped_unlabelled=unlabelled.unreadable(),
        held_out=findings.reliability(held_out, task.labels),
        held_out_scores=held_out,
    )
    return Scorer(Model(classes, towers, head, text, novelty, origin), encoder), summary


def checked_encoder(
    settings: Settings, examples: ImageSet, unlabelled: ImageSet, sample: np.ndarray
) -> Encoder:
    """In the precision asked for. For "auto", in fp32 if less would harm these images."""
    shown, pool = examples.pictures(np.arange(len(examples))), unlabelled.pictures(sample)
    towers = image_towers(settings, [p.name for p in shown], [p.name for p in pool])
    encoder = Encoder(towers, precision=settings.precision, ray=settings.ray)
    if settings.precision == "auto" and not precision.is_enough(encoder, shown, pool):
        return Encoder(towers, precision="fp32", ray=settings.ray)
    examples.fresh |= encoder.fresh
    return encoder


def _distinct(pool: Batch, taught: EncodedExamples) -> Batch:
    """The pool without copies, and without the examples, which would vouch for themselves.

    It is ordered by content, so that no folder name can reach a fit.
    """
    position = {digest: index for index, digest in enumerate(pool.digests)}
    kept = sorted(position.keys() - set(taught.batch.digests))
    return pool.take(np.array([position[digest] for digest in kept], np.int64))


def _task(
    classes: tuple[str, ...],
    taught: EncodedExamples,
    pool: Batch,
    names: np.ndarray,
    logit_scale: float,
    prior: np.ndarray | None,
) -> Task:
    views = taught.batch.views or pool.views or {"embedding": names}
    none = {view: features[:0] for view, features in views.items()}
    column = {name: index for index, name in enumerate(classes)}
    return Task(
        classes=classes,
        examples=taught.batch.views or none,
        labels=np.array([column[name] for name in taught.labels], np.int64),
        groups=taught.group_numbers,
        pool=pool.views or none,
        text=names,
        logit_scale=logit_scale,
        prior=prior,
    )


def image_towers(settings: Settings, examples: list[str], pool: list[str]) -> list[Tower]:
    """The encoders that a fit on these files reads. SimCLR, if asked for, is trained now."""
    towers: list[Tower] = [ClipImageTower(Checkpoint.resolve(settings.model))]
    if methods.TABLE[settings.method].reads_ssl:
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
