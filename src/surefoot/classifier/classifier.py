"""The public face of the main job."""

import os
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from surefoot._utils.labels import match_label
from surefoot._utils.priors import PriorLike
from surefoot.classifier.camera_traps.job import CardsJob, encode_in_stretches
from surefoot.classifier.folder_job import FolderJob, OnRows, encode_in_order
from surefoot.classifier.image_set import IMAGES_AT_ONCE
from surefoot.classifier.model import Model
from surefoot.classifier.names import Names, merge_names, parse_names
from surefoot.classifier.results import FitSummary, Predictions
from surefoot.classifier.scoring import Scorer
from surefoot.classifier.settings import Settings
from surefoot.errors import InputError
from surefoot.estimate.chances import check_target
from surefoot.estimate.missed import check_recall
from surefoot.io.images.examples import Examples, ExampleSource, read_examples
from surefoot.io.images.folders import Images, Listing, list_images


class Classifier:
    """An image classifier built from class names, a few examples, or both.

    Once fitted or loaded it keeps its encoders ready, and several threads may call `predict`::

        predictions = Classifier().classify("photos", examples="examples")
        print(predictions.estimated_accuracy)
        predictions.save("predictions.csv")

    Args:
        method: The head or prompt tuner.
        model: A SigLIP or CLIP checkpoint, by hub name or folder.
        template: The prompt, with {} for the class name.
        prior: Expected class shares, if known.
        background: The class that means "nothing here".
        camera_trap: Find cameras and bursts, and look at the animal in place of the scene.
        ssl: The self-supervised encoder: "dinov2", "simclr" or "none".
        simclr_steps: The length of SimCLR's training, if not its default.
        tuner_steps: The length of a prompt tuner's training, if not its default.
        dac: Calibrate a tuned model's new classes with DAC.
        pid: Train a gradient-fitted head under the PID controller.
        cascade: Given many unlabelled images, let a small encoder answer for the easy ones.
        fast: Let it answer for more of them, at the cost of a point or two.
        precision: "int8", "mixed", "fp16" or "fp32". "auto" takes the fastest that a fit finds
            safe on your images.
        ray: The address of a Ray cluster to encode on.

    Attributes:
        summary_: What the last fit used, skipped and found suspect. None for a loaded model.
    """

    def __init__(
        self,
        *,
        method: str = Settings.method,
        model: str | os.PathLike[str] = Settings.model,
        template: str = Settings.template,
        prior: PriorLike | None = None,
        background: str | None = None,
        camera_trap: bool = False,
        ssl: str = Settings.ssl,
        simclr_steps: int | None = None,
        tuner_steps: int | None = None,
        dac: bool = True,
        pid: bool = False,
        cascade: bool = True,
        fast: bool = False,
        precision: str = Settings.precision,
        ray: str | None = None,
    ) -> None:
        self.settings = Settings(
            method=method,
            model=model,
            template=template,
            prior=prior,
            background=background,
            camera_trap=camera_trap,
            ssl=ssl,
            simclr_steps=simclr_steps,
            tuner_steps=tuner_steps,
            dac=dac,
            pid=pid,
            cascade=cascade,
            fast=fast,
            precision=precision,
            ray=ray,
        )
        self.summary_: FitSummary | None = None
        self._scorer: Scorer | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """An unfitted classifier with these options."""
        return cls(**vars(settings))

    @classmethod
    def from_origin(cls, origin: Mapping[str, Any], classes: Sequence[str]) -> Self:
        """An unfitted classifier with the options that a model or run records, for `classes`."""
        return cls.from_settings(Settings.from_origin(origin, classes))

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        *,
        cascade: bool = True,
        precision: str = "auto",
        ray: str | None = None,
    ) -> Self:
        """Read a model folder. It runs in the precision of its fit, where this machine can."""
        model = Model.load(folder)
        classifier = cls(cascade=cascade, precision=precision, ray=ray)
        return classifier._with_model(model if cascade else replace(model, cascade=None))

    @property
    def model_(self) -> Model:
        """The fitted model."""
        return self._fitted().model

    @property
    def classes_(self) -> tuple[str, ...]:
        """The class names, in the order of the score columns."""
        return self.model_.classes

    def fit(
        self,
        examples: ExampleSource | None = None,
        *,
        classes: Names | None = None,
        unlabelled: Images | None = None,
        boxes: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn from examples, from the names in `classes`, and from unlabelled images.

        Args:
            examples: A folder per class, a table or data frame with `path`, `label` and maybe
                `group`, a mapping from path to label, (image, label) pairs, or several of these.
            classes: Further classes, known by name alone, or a file that lists them.
            boxes: A detector's file of boxes for camera-trap images.
        """
        on_cards = self.settings.camera_trap or boxes is not None
        listing = Listing(Path(), [], []) if unlabelled is None else _listed(unlabelled, on_cards)
        taught = _read(examples, unlabelled, on_cards)
        job = CardsJob(listing, boxes, taught) if on_cards else FolderJob(listing, taught)
        self._fit(job, classes, listing)
        return self

    def predict(
        self,
        images: Images,
        *,
        target_accuracy: float | None = None,
        target_recall: float | None = None,
        boxes: str | os.PathLike[str] | None = None,
        known: Mapping[str, str] | None = None,
        on_rows: OnRows | None = None,
    ) -> Predictions:
        """Label images. Only on camera-trap cards does an image's answer depend on the others.

        Args:
            images: A folder, which is searched recursively; a file, PIL image, array or a file's
                bytes, or a list of those; a data frame; or a Hugging Face data set.
            target_accuracy: Mark the images to check by eye, so that the rest reach this.
            target_recall: Mark background images to check, so that this share of the others is
                found.
            boxes: A detector's file of boxes for camera-trap images.
            known: Labels by path, as in the table. They are kept, but not learned from.
            on_rows: Called with the columns path, label and confidence, as each run of about a
                thousand images is done.
        """
        scorer = self._fitted()
        origin = scorer.model.origin
        _check_targets(target_accuracy, target_recall, bool(origin.get("background")))
        on_cards = bool(origin.get("camera_trap"))
        if boxes is not None and not on_cards:
            raise InputError("--boxes needs a model that was fitted with --camera-trap or --boxes.")
        listing = _listed(images, on_cards)
        # A program that sends frames from memory all day must not fill the disk with them.
        cached = not 0 < len(listing.in_memory) <= IMAGES_AT_ONCE
        job = (
            CardsJob(listing, boxes, Examples())
            if on_cards
            else FolderJob(listing, Examples(), on_rows, cached=cached)
        )
        predictions = job.predict(scorer, known or {})
        return replace(predictions, target_accuracy=target_accuracy, target_recall=target_recall)

    def classify(
        self,
        images: Images,
        examples: ExampleSource | None = None,
        *,
        classes: Names | None = None,
        target_accuracy: float | None = None,
        target_recall: float | None = None,
        boxes: str | os.PathLike[str] | None = None,
        known: Mapping[str, str] | None = None,
        on_rows: OnRows | None = None,
    ) -> Predictions:
        """`fit` with `images` as the unlabelled pool, then `predict`."""
        on_cards = self.settings.camera_trap or boxes is not None
        _check_targets(target_accuracy, target_recall, on_cards or bool(self.settings.background))
        listing, taught = _listed(images, on_cards), _read(examples, images, on_cards)
        job = CardsJob(listing, boxes, taught) if on_cards else FolderJob(listing, taught, on_rows)
        predictions = job.predict(self._fit(job, classes, listing), known or {})
        return replace(predictions, target_accuracy=target_accuracy, target_recall=target_recall)

    def encode(self, images: Images) -> Generator[list[str], None, None]:
        """Put images in the cache before any class is named, in the order that a fit samples them.

        Yields the names of the readable ones, a few at a time.
        """
        on_cards = self.settings.camera_trap
        steps = encode_in_stretches if on_cards else encode_in_order
        return steps(self.settings, _listed(images, on_cards))

    def features(self, images: Images) -> dict[str, np.ndarray]:
        """What the model's encoders make of images that must all be readable, by view."""
        return self._fitted().encoder.features(_listed(images).sources)

    def with_classes(self, classes: Names) -> Self:
        """A classifier among these names alone. Those that it has keep their examples.

        A background class stays, whether or not it is named.
        """
        names, background = self._spelled(classes), self.model_.origin.get("background")
        if background and background not in names:
            names = (*names, background)
        return self._with_model(self.model_.with_classes(merge_names((), names)))

    def with_added_classes(self, classes: Names) -> Self:
        """A classifier that also knows these classes, by name."""
        return self.with_classes(merge_names(self.classes_, self._spelled(classes)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, which needs none of the example images."""
        self.model_.save(folder)

    def _fitted(self) -> Scorer:
        if self._scorer is None:
            raise InputError("The classifier is not fitted. Call fit, classify or Classifier.load.")
        return self._scorer

    def _spelled(self, names: Names) -> tuple[str, ...]:
        return tuple(match_label(name, self.classes_) or name for name in parse_names(names))

    def _with_model(self, model: Model) -> Self:
        classifier = self.from_settings(self.settings)
        classifier._scorer = Scorer.of(model, self.settings.precision, self.settings.ray)
        return classifier

    def _fit(self, job: FolderJob | CardsJob, classes: Names | None, listing: Listing) -> Scorer:
        scorer, summary = job.fit(self.settings, parse_names(classes))
        skipped = listing.skipped + summary.skipped_unlabelled
        self._scorer, self.summary_ = scorer, replace(summary, skipped_unlabelled=skipped)
        return scorer


def _read(source: ExampleSource | None, images: Images, videos: bool) -> Examples:
    is_folder = isinstance(images, str | os.PathLike) and Path(images).is_dir()
    folder = Path(images).absolute() if is_folder else None
    return Examples() if source is None else read_examples(source, folder, videos=videos)


def _listed(images: Images | Listing, videos: bool = False) -> Listing:
    return images if isinstance(images, Listing) else list_images(images, videos=videos)


def _check_targets(accuracy: float | None, recall: float | None, has_background: bool) -> None:
    if accuracy is not None:
        check_target(accuracy)
    if recall is not None:
        check_recall(recall, has_background)
