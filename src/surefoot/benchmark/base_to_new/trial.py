"""One method's answers under one seed, with every calibrator."""

import copy
from dataclasses import dataclass

import numpy as np

from surefoot import calibrate, metrics
from surefoot._utils.rows import unit
from surefoot.adapt.task import Views, zero_shot_logits
from surefoot.adapt.tuned.head import TunedHead
from surefoot.benchmark.base_to_new.split import Split
from surefoot.classifier import Classifier, Model
from surefoot.classifier.methods import PROMPT_TUNERS
from surefoot.classifier.settings import Settings
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ClipImageTower
from surefoot.io.images.examples import Examples
from surefoot.scores import Scores

# The first two never read which class is which, so they can be carried to other classes.
PORTABLE = (calibrate.Temperature, calibrate.DensityRatio)
POST_HOC = (*PORTABLE, calibrate.Histogram, calibrate.Isotonic, calibrate.MulticlassIsotonic)


@dataclass(frozen=True)
class Answers:
    """A model's scores for the test images of its classes.

    Attributes:
        scores: By calibrator.
        labels: Columns of the scores.
        views: The images' features, from the model's towers.
        frozen_images: Their unit embeddings, from the plain tower.
        proximity: Of each image to the validation images.
    """

    model: Model
    scores: dict[str, Scores]
    labels: np.ndarray
    views: Views
    frozen_images: np.ndarray
    proximity: np.ndarray


def run_trial(settings: Settings, split: Split) -> dict[str, Answers]:
    """The answers among the "base", the "new" and the "mixed" classes."""

    def features(model: Model, paths: dict[str, str], *, frozen: bool = False) -> Views:
        towers = [ClipImageTower(model.towers[0].checkpoint)] if frozen else model.towers
        return Encoder(towers, precision=settings.precision, ray=settings.ray).features(list(paths))

    models = _fit(settings, split)
    held_out = features(models["base"], split.validation)
    known = unit(held_out["embedding"])
    reference = _scores(models["base"], held_out)["none"]
    labels = reference.encode_labels(list(split.validation.values()))
    fitted = [
        kind().fit(reference, labels, **_nearness(kind, metrics.proximity(known)))
        for kind in POST_HOC
    ]
    answers = {}
    for subset, model in models.items():
        test = split.test_of(model.classes)
        views, frozen = features(model, test), features(model, test, frozen=True)
        scores, images = _scores(model, views), unit(views["embedding"])
        plain, proximity = scores["none"], metrics.proximity(images, known)
        if isinstance(head := model.head, TunedHead):
            zero_shot = zero_shot_logits(frozen, head.frozen_, head.logit_scale_)
            scores["sals"] = calibrate.match_range(plain, Scores.from_logits(zero_shot))
        for calibrator in fitted if subset == "base" else fitted[: len(PORTABLE)]:
            carried = copy.copy(calibrator)
            carried.classes_, carried.n_classes_ = None, plain.n_classes
            scores[carried.name] = carried.transform(plain, **_nearness(type(carried), proximity))
        labels = plain.encode_labels(list(test.values()))
        answers[subset] = Answers(
            model, scores, labels, views, unit(frozen["embedding"]), proximity
        )
    return answers


def _fit(settings: Settings, split: Split) -> dict[str, Model]:
    classifier = Classifier.from_settings(settings)
    if settings.method in PROMPT_TUNERS:
        tuned = classifier.fit(split.examples).model_
        return {subset: tuned.with_classes(classes) for subset, classes in split.subsets.items()}
    # A head learns from its pool, which must not hold images of classes that it is not told of.
    return {
        subset: classifier.fit(
            Examples() if subset == "new" else split.examples,
            classes=classes,
            unlabelled=list(split.test_of(classes)),
        ).model_
        for subset, classes in split.subsets.items()
    }


def _scores(model: Model, views: Views) -> dict[str, Scores]:
    if isinstance(model.head, TunedHead):
        return {"none": model.head.uncalibrated(views), "dac": model.head.predict(views)}
    return {"none": model.head.predict(views)}


def _nearness(kind: type, proximity: np.ndarray) -> dict[str, np.ndarray]:
    return {"proximity": proximity} if kind is calibrate.DensityRatio else {}
