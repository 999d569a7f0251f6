"""The cascade through the public classifier, with limits that suit a tiny folder."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from surefoot import Classifier, InputError
from surefoot.classifier import Settings, cascade

pytestmark = pytest.mark.usefixtures("offline")

COLOURS = {"red": (200, 60, 60), "green": (60, 200, 60), "blue": (60, 60, 200)}


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("many"), np.random.default_rng(0)
    for index in range(240):
        name = list(COLOURS)[index % 3]
        pixels = rng.normal(COLOURS[name], 25, (32, 32, 3)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{name}-{index}.png")
    return folder


@pytest.fixture
def classifier(tiny_siglip, monkeypatch):
    monkeypatch.setattr(cascade, "DEFAULT", replace(cascade.DEFAULT, min_sample=60))
    return Classifier(model=tiny_siglip, precision="int8")


@pytest.mark.usefixtures("empty_cache")
def test_most_images_skip_the_full_pass_and_are_right(classifier, many, colours):
    predictions = classifier.classify(many, colours / "train")
    assert predictions.labels == [path.split("-")[0] for path in predictions.paths]
    assert classifier.summary_.first_stage == "dinov2 at 112 pixels"
    assert predictions.encoded == 240 + 12
    estimate = predictions.estimated_accuracy
    full = Classifier.from_settings(replace(classifier.settings, cascade=False))
    without = full.classify(many, colours / "train")
    assert full.summary_.first_stage is None
    assert without.encoded > 120
    assert estimate.value == pytest.approx(without.estimated_accuracy.value, abs=0.05)


def test_the_saved_model_is_the_same_fixed_function(classifier, many, colours, tmp_path):
    together = classifier.classify(many, colours / "train")
    classifier.fit(colours / "train", unlabelled=many).save(tmp_path / "model")
    loaded = Classifier.load(tmp_path / "model")
    apart = loaded.predict(many)
    assert np.allclose(apart.scores.probabilities, together.scores.probabilities, atol=1e-5)
    assert apart.estimated_accuracy.bounds() == pytest.approx(together.estimated_accuracy.bounds())
    for row in range(0, 240, 30):
        alone = loaded.predict(many / together.paths[row])
        assert np.allclose(
            alone.scores.probabilities, together.scores.probabilities[row], atol=1e-4
        )
        assert alone.novelty == pytest.approx(together.novelty[row], abs=1e-4)
    assert Classifier.load(tmp_path / "model", cascade=False).model_.cascade is None
    assert loaded.with_added_classes("teal").predict(many).scores.n_classes == 4


def test_the_estimate_shows_a_first_stage_that_has_gone_wrong(classifier, many, colours):
    model = classifier.fit(colours / "train", unlabelled=many).model_
    sound = classifier.predict(colours / "test").estimated_accuracy
    student = model.cascade.student
    student = replace(student, weights=student.weights[:, [1, 0, 2, 4, 3, 5, 6]], min_margin=-1)
    broken = replace(model, cascade=replace(model.cascade, student=student))
    estimate = classifier._with_model(broken).predict(colours / "test").estimated_accuracy
    assert estimate.value < sound.value - 0.4
    assert "--no-cascade" in estimate.evidence.reason


def test_a_cascade_that_saves_too_little_is_left_out(classifier, many, colours, monkeypatch):
    monkeypatch.setattr(cascade, "MAX_COST", 0.01)
    classifier.fit(colours / "train", unlabelled=many)
    assert (classifier.model_.cascade, classifier.summary_.unlabelled) == (None, 240)


def test_answers_from_the_folder_do_not_use_up_the_sample(classifier, many):
    answers = {file: file.name.split("-")[0] for file in sorted(many.iterdir())[::2]}
    predictions = classifier.classify(many, answers)
    assert len(classifier.model_.cascade.learned_from) == 60
    assert predictions.labelled.sum() == 120


def test_only_large_folders_under_the_default_head_get_one():
    assert cascade.sample_size(Settings(), 3000, 10) == 0
    assert cascade.sample_size(Settings(fast=True), 1000, 10) == 300
    sizes = [cascade.sample_size(Settings(), images, 10) for images in (4000, 28_000, 10**6)]
    assert sizes == [1200, 2000, 4000]
    for other in {"cascade": False}, {"method": "gda"}, {"ssl": "none"}, {"camera_trap": True}:
        assert cascade.sample_size(Settings(**other), 10**6, 10) == 0
    with pytest.raises(InputError, match="--no-cascade"):
        Settings(fast=True, cascade=False)
