"""From examples, class names and unlabelled images to a model."""

from collections import Counter

import numpy as np

from surefoot import metrics, progress
from surefoot.adapt.novelty import Novelty
from surefoot.adapt.task import Task, Views
from surefoot.classifier import material, tuning
from surefoot.classifier.model import Model
from surefoot.classifier.names import merge_names
from surefoot.classifier.results import FitSummary, Suspect
from surefoot.classifier.settings import Settings
from surefoot.encode import checkpoint
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.text import TextSide
from surefoot.encode.tower import Tower
from surefoot.encode.towers import DinoTower, LanguageTower
from surefoot.errors import InputError
from surefoot.io.examples import Examples
from surefoot.io.folders import Listing
from surefoot.methods import METHODS, create_head
from surefoot.priors import parse_prior
from surefoot.scores import Scores

# An example is suspect if, held out, another class is this many times as likely as its label.
SUSPECT_ODDS = 10
EXAMPLES_PER_BIN = 12


def fit_model(
    settings: Settings, examples: Examples, named: tuple[str, ...], unlabelled: Listing | None
) -> tuple[Model, FitSummary]:
    """Fit on the examples, the `named` classes and a sample of the unlabelled images."""
    classes = merge_names(examples.classes, named)
    prior = None if settings.prior is None else parse_prior(settings.prior, classes)
    text = TextSide(Checkpoint.resolve(settings.model), settings.template)
    embeddings = text.embed(classes)  # first, since a bad prompt should not wait for the images

    pool = material.sample_listing(unlabelled) if unlabelled else None
    pool_paths = pool.paths if pool else []
    towers = image_towers(settings, examples.paths, pool_paths)
    encoder = Encoder(towers, precision=settings.precision, ray=settings.ray)
    labelled = material.encode_examples(encoder, examples)
    encoding = encoder.encode(pool_paths)
    skipped = pool.skipped + material.skipped_files(pool.names, encoding) if pool else []
    if not labelled.digests and pool and not encoding.rows:
        raise InputError(f"No image can be read. {skipped[-1].path}: {skipped[-1].reason}.")
    pool_digests = material.pool_digests(encoding, labelled)

    column = {name: index for index, name in enumerate(classes)}
    labels = np.array([column[name] for name in labelled.labels], np.int64)
    views = _read(encoder, labelled.digests + pool_digests, embeddings.shape[1])
    task = Task(
        classes,
        {view: rows[: len(labels)] for view, rows in views.items()},
        labels,
        labelled.groups,
        {view: rows[len(labels) :] for view, rows in views.items()},
        embeddings,
        text.logit_scale(),
        prior,
    )
    if settings.method in tuning.TUNERS:
        towers, text, head = tuning.fit_tuned(
            settings, task=task, paths=labelled.paths, text=text, encoder=encoder
        )
    else:
        with progress.task("Fitting"):
            head = create_head(settings.method, pid=settings.pid).fit(task)
    # A tuned tower's features are not those of `task`.
    novelty = Novelty.fit(task) if towers == encoder.towers else None
    origin = {
        **{name: value for name, value in vars(settings).items() if name != "ray"},
        "model": text.checkpoint.name,
        "prior": None if prior is None else prior.tolist(),
        "precision": encoder.runtime.precision,
        "examples": {
            "path": labelled.paths,
            "label": labelled.labels,
            "group": labelled.groups.tolist(),
        },
    }
    counts = Counter(labelled.labels)
    summary = FitSummary(
        method=settings.method,
        examples={name: counts[name] for name in classes},
        unlabelled=len(pool_digests),
        encoded=labelled.encoded + encoding.encoded,
        suspects=_suspects(getattr(head, "held_out_", None), labels, labelled.paths),
        skipped_examples=labelled.skipped,
        skipped_unlabelled=skipped,
        held_out=_reliability(getattr(head, "held_out_", None), labels),
    )
    return Model(classes, towers, head, text, novelty, origin), summary


def image_towers(settings: Settings, examples: list[str], pool: list[str]) -> list[Tower]:
    """The encoders that a fit on these files reads. SimCLR, if asked for, is trained now."""
    towers: list[Tower] = [LanguageTower(Checkpoint.resolve(settings.model))]
    if settings.method in METHODS and "ssl" in METHODS[settings.method]().views:
        # The pool alone, so that one more example does not start SimCLR afresh.
        towers += _self_supervised(settings, pool or examples)
    return towers


def _read(encoder: Encoder, digests: list[bytes], width: int) -> Views:
    return encoder.read(digests) if digests else {"embedding": np.zeros((0, width), np.float32)}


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


def _reliability(held_out: Scores | None, labels: np.ndarray) -> tuple[metrics.ReliabilityBin, ...]:
    rows = np.bincount(labels)[labels] > 1
    bins = min(int(rows.sum()) // EXAMPLES_PER_BIN, 10)
    if held_out is None or not bins:
        return ()
    return metrics.reliability(held_out[rows], labels[rows], bins, binning="mass")


def _suspects(held_out: Scores | None, labels: np.ndarray, paths: list[str]) -> list[Suspect]:
    """Examples that look mislabelled, the clearest first."""
    if held_out is None:
        return []
    log_odds = -held_out.shifted_logit_of(labels)
    # Holding out a class's only example leaves nothing to compare it with.
    log_odds[np.bincount(labels)[labels] < 2] = 0
    classes = held_out.classes
    return [
        Suspect(
            paths[row],
            classes[labels[row]],
            classes[held_out.predictions[row]],
            float(held_out.confidence[row]),
        )
        for row in np.argsort(-log_odds, kind="stable")
        if log_odds[row] > np.log(SUSPECT_ODDS)
    ]
