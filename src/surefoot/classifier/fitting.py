"""From examples, class names and unlabelled images to a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surefoot import progress
from surefoot._utils.labels import match_label, some
from surefoot._utils.priors import parse_prior
from surefoot.adapt import Head
from surefoot.adapt.default.head import MAX_POOL
from surefoot.adapt.task import Task, Views, spread_over_classes
from surefoot.classifier import cascade, findings, methods, precision, tuning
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
from surefoot.encode.pictures import Source
from surefoot.encode.text import TextSide
from surefoot.encode.tower import Tower
from surefoot.encode.towers import ClipImageTower, DinoTower
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.openset.novelty import Novelty
from surefoot.scores import Scores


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
    settings = _for_classes(settings, classes)
    text = TextSide(Checkpoint.resolve(settings.model), settings.template)
    blank = _blank_task(settings, classes, text)  # first: a bad prompt should not wait for images

    sampled = cascade.sample_size(settings, len(unlabelled), len(classes))
    encoder = checked_encoder(settings, example_images, unlabelled, sampled or MAX_POOL)
    taught = encode_examples(encoder, examples, example_images)
    settings = replace(settings, model=text.checkpoint.name, precision=encoder.runtime.precision)
    fit = _Fit(settings, text, blank, encoder, taught, example_images, unlabelled)
    scorer = fit.with_cascade(sampled) if sampled else None
    scorer = scorer or fit.without_cascade()
    return scorer, fit.summary(scorer.model)


def checked_encoder(
    settings: Settings, examples: ImageSet, unlabelled: ImageSet, sampled: int
) -> Encoder:
    """In the precision asked for. For "auto", in the quickest that suits these images."""
    shown = examples.pictures(np.arange(len(examples)))
    pool = unlabelled.pictures(np.sort(unlabelled.order[:sampled]))
    towers = image_towers(settings, shown, pool)
    encoder = Encoder(towers, precision=settings.precision, ray=settings.ray)
    if settings.precision != "auto":
        return encoder
    return precision.checked(encoder, shown, pool, fresh=examples.fresh)


@dataclass(frozen=True)
class _Fit:
    """A fit whose examples are encoded."""

    settings: Settings
    text: TextSide
    blank: Task
    encoder: Encoder
    taught: EncodedExamples
    example_images: ImageSet
    unlabelled: ImageSet

    @cached_property
    def labels(self) -> np.ndarray:
        column = {name: index for index, name in enumerate(self.blank.classes)}
        return np.array([column[name] for name in self.taught.labels], np.int64)

    def without_cascade(self) -> Scorer:
        model = self._model(self._pool(MAX_POOL))
        is_tuned = model.towers != self.encoder.towers
        return Scorer(model, self._encoder(model.towers) if is_tuned else self.encoder)

    def with_cascade(self, sampled: int) -> Scorer | None:
        """None if the sample shows that a cascade would not pay."""
        pool = self._pool(sampled)
        if len(pool.rows) < sampled / 2:  # the rest were copies or unreadable
            return None
        model, encoders = self._model(pool), {}
        kept = spread_over_classes(self.labels)[: cascade.MAX_EXAMPLES]
        examples = self.taught.batch.take(kept)

        def views_of(tower: Tower) -> Views:
            encoders[tower] = encoder = self._encoder([tower])
            parts = [self.unlabelled.reread(encoder, pool)]
            parts += [self.example_images.reread(encoder, examples)] if len(kept) else []
            return {view: np.vstack([part[view] for part in parts]) for view in tower.views}

        certain = self.labels[kept, None] == np.arange(len(model.classes))
        logits, novelty = model.answer(pool.views)
        first_stage = cascade.cheapest_cascade(
            _dino().checkpoint,
            views_of,
            np.vstack([Scores.from_logits(logits).probabilities, certain]),
            np.concatenate([novelty, np.zeros(len(kept))]),
            pool.digests,
            cascade.strictness_of(self.settings).tolerance,
        )
        if first_stage is None:
            return None
        return Scorer(
            replace(model, cascade=first_stage), self.encoder, encoders[first_stage.tower]
        )

    def summary(self, model: Model) -> FitSummary:
        held_out = model.head.held_out_
        return FitSummary(
            method=self.settings.method,
            encoders=[tower.describe() for tower in model.towers],
            precision=self.settings.precision,
            first_stage=model.cascade.tower.describe() if model.cascade else None,
            sent_on=model.cascade.student.sent_on if model.cascade else 1.0,
            examples=dict.fromkeys(model.classes, 0) | Counter(self.taught.labels),
            unlabelled=model.origin["unlabelled"],
            encoded=len(self.example_images.fresh | self.unlabelled.fresh),
            suspects=findings.suspects(held_out, self.labels, self.taught.paths),
            skipped_examples=self.taught.skipped,
            skipped_unlabelled=self.unlabelled.unreadable(),
            held_out=findings.reliability(held_out, self.labels),
            held_out_scores=held_out,
        )

    def _pool(self, limit: int) -> Batch:
        """A sample without copies, and without the examples, which would vouch for themselves.

        It is ordered by content, so that no folder name can reach a fit.
        """
        images, taught = self.unlabelled, set(self.taught.batch.digests)
        rows = images.order[: limit + len(taught)]
        is_new = np.array([picture.digest not in taught for picture in images.pictures(rows)], bool)
        sample = images.read(self.encoder, rows[is_new][:limit])
        images.check_readable()
        position = {digest: index for index, digest in enumerate(sample.digests)}
        kept = sorted(position)
        return sample.take(np.array([position[digest] for digest in kept], np.int64))

    def _model(self, pool: Batch) -> Model:
        settings, taught, text = self.settings, self.taught, self.text
        views = taught.batch.views or pool.views or self.blank.examples
        none = {view: features[:0] for view, features in views.items()}
        task = replace(
            self.blank,
            examples=taught.batch.views or none,
            labels=self.labels,
            groups=taught.group_numbers,
            pool=pool.views or none,
        )
        head: Head
        towers = self.encoder.towers
        if settings.method in methods.PROMPT_TUNERS:
            images = self.example_images.pictures(taught.batch.rows)
            towers, text, head = tuning.fit_tuned(
                settings, task=task, images=images, text=text, encoder=self.encoder
            )
        else:
            with progress.task("Fitting"):
                head = methods.create_head(settings.method, pid=settings.pid).fit(task)
        # A tuned tower's features are not those of `task`.
        novelty = Novelty.fit(task) if towers == self.encoder.towers else None
        # Fewer images than classes teach a head nothing.
        is_used = methods.TABLE[settings.method].uses_pool and len(pool.rows) >= len(task.classes)
        used = len(pool.rows) if is_used else 0
        origin = settings.to_origin() | {
            "examples": taught.to_origin(),
            "unlabelled": used,
        }
        return Model(task.classes, towers, head, text, novelty, origin)

    def _encoder(self, towers: Sequence[Tower]) -> Encoder:
        return Encoder(towers, precision=self.settings.precision, ray=self.settings.ray)


def _for_classes(settings: Settings, classes: tuple[str, ...]) -> Settings:
    """The settings with the background spelled as its class is, and the prior by class name."""
    background = settings.background and match_label(settings.background, classes)
    if settings.background is not None and not background:
        raise InputError(
            f"The background {settings.background!r} is not one of the classes {some(classes)}."
        )
    if settings.prior is None:
        return replace(settings, background=background)
    prior = dict(zip(classes, parse_prior(settings.prior, classes).tolist(), strict=True))
    return replace(settings, background=background, prior=prior)


def _blank_task(settings: Settings, classes: tuple[str, ...], text: TextSide) -> Task:
    """The task, as yet without images."""
    names, no_labels = text.embed(classes), np.zeros(0, np.int64)
    no_images = {"embedding": names[:0]}
    prior = None if settings.prior is None else parse_prior(settings.prior, classes)
    return Task(
        classes, no_images, no_labels, no_labels, no_images, names, text.logit_scale(), prior
    )


def image_towers(
    settings: Settings, examples: Sequence[Source], pool: Sequence[Source]
) -> list[Tower]:
    """The encoders that a fit on these images reads. SimCLR, if asked for, is trained now."""
    towers: list[Tower] = [ClipImageTower(Checkpoint.resolve(settings.model))]
    if methods.TABLE[settings.method].reads_ssl:
        # The pool alone, so that one more example does not start SimCLR afresh.
        towers += _self_supervised(settings, pool or examples)
    return towers


def _self_supervised(settings: Settings, images: Sequence[Source]) -> list[Tower]:
    if settings.ssl == "none" or not images:
        if settings.method != "auto":
            raise InputError(
                f"The method {settings.method} needs images and a self-supervised encoder (--ssl)."
            )
        return []
    if settings.ssl == "dinov2":
        return [_dino()]

    from surefoot.train.simclr import Schedule, SimclrTower, simclr_tower

    steps = settings.simclr_steps
    schedule = Schedule() if steps is None else Schedule(steps=steps)
    if settings.method == "auto":  # it takes one more view, where SVL-Adapter reads a single one
        return [_dino(), simclr_tower(images, schedule, kind=SimclrTower)]
    return [simclr_tower(images, schedule)]


def _dino() -> DinoTower:
    return DinoTower(Checkpoint.resolve(checkpoint.DINOV2_CHECKPOINT))
