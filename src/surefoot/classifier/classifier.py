"""The public face of the main job."""

import os
from dataclasses import replace
from typing import Any, Self

from surefoot.classifier.fitting import fit_model
from surefoot.classifier.model import Model
from surefoot.classifier.names import Names, merge_names, parse_names
from surefoot.classifier.predicting import OnRows, predict
from surefoot.classifier.results import FitSummary, Predictions
from surefoot.classifier.settings import Settings
from surefoot.encode.encoder import Encoder
from surefoot.errors import InputError
from surefoot.estimate.outlook import check_target
from surefoot.io.images.examples import Examples, ExampleSource, read_examples
from surefoot.io.images.folders import Images, Listing, list_images


class Classifier:
    """An image classifier built from class names, a few examples, or both.

    Options are the keyword arguments of `Settings`: `method`, `model`, `template`, `prior`,
    `precision` and the rest. Images are a folder, which is searched recursively, or a list of
    files::

        predictions = Classifier().classify("photos", examples="examples")
        print(predictions.estimated_accuracy)
        predictions.save("predictions.csv")

    Attributes:
        model_: The fitted model.
        summary_: What the last fit used, skipped and found suspect. None for a loaded model.
    """

    def __init__(self, **options: Any) -> None:
        self.settings = Settings(**options)
        self.summary_: FitSummary | None = None
        self._model: Model | None = None

    @property
    def model_(self) -> Model:
        if self._model is None:
            raise InputError("The classifier is not fitted. Call fit, classify or Classifier.load.")
        return self._model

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
    ) -> Self:
        """Learn from examples, from the names in `classes`, and from unlabelled images.

        Args:
            examples: A folder per class, a table with `path`, `label` and maybe `group`, or a
                mapping from path to label.
            classes: Further classes, known by name alone.
        """
        self._fit(examples, classes, None if unlabelled is None else list_images(unlabelled))
        return self

    def predict(
        self, images: Images, *, target_accuracy: float | None = None, on_rows: OnRows | None = None
    ) -> Predictions:
        """Label images. An image's label and confidence never depend on the other images.

        Args:
            on_rows: Called with the columns path, label and confidence, as each run of about a
                thousand images is done.
        """
        return self._predict(_checked_listing(images, target_accuracy), target_accuracy, on_rows)

    def classify(
        self,
        images: Images,
        examples: ExampleSource | None = None,
        *,
        classes: Names | None = None,
        target_accuracy: float | None = None,
        on_rows: OnRows | None = None,
    ) -> Predictions:
        """`fit` with `images` as the unlabelled pool, then `predict`."""
        listing = _checked_listing(images, target_accuracy)
        summary = self._fit(examples, classes, listing)
        predictions = self._predict(listing, target_accuracy, on_rows)
        return replace(predictions, encoded=predictions.encoded + summary.encoded)

    def with_classes(self, classes: Names) -> Self:
        """A classifier among these names alone. Those that it has keep their examples."""
        return self._with_model(self.model_.with_classes(merge_names((), parse_names(classes))))

    def with_added_classes(self, classes: Names) -> Self:
        """A classifier that also knows these classes, by name."""
        return self.with_classes(merge_names(self.classes_, parse_names(classes)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, which needs none of the example images."""
        self.model_.save(folder)

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, precision: str = "auto", ray: str | None = None
    ) -> Self:
        """Read a model folder. It runs in the precision of its fit, where this machine can."""
        return cls(precision=precision, ray=ray)._with_model(Model.load(folder))

    def _with_model(self, model: Model) -> Self:
        classifier = type(self)(**vars(self.settings))
        classifier._model = model
        return classifier

    def _fit(
        self, source: ExampleSource | None, classes: Names | None, pool: Listing | None
    ) -> FitSummary:
        examples = Examples() if source is None else read_examples(source)
        self._model, self.summary_ = fit_model(self.settings, examples, parse_names(classes), pool)
        return self.summary_

    def _predict(
        self, listing: Listing, target_accuracy: float | None, on_rows: OnRows | None
    ) -> Predictions:
        model, precision = self.model_, self.settings.precision
        # fp16 needs a GPU, so there "auto" stands: fp16 if there is one, and otherwise int8.
        if precision == "auto" and model.origin.get("precision") in ("int8", "fp32"):
            precision = model.origin["precision"]
        encoder = Encoder(model.towers, precision=precision, ray=self.settings.ray)
        return predict(model, encoder, listing, target_accuracy, on_rows)


def _checked_listing(images: Images, target_accuracy: float | None) -> Listing:
    if target_accuracy is not None:
        check_target(target_accuracy)
    return list_images(images)
