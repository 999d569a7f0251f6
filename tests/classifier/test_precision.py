import numpy as np
import pytest
from PIL import Image

from surefoot import Classifier
from surefoot.classifier.precision import relative_error
from surefoot.encode.pipeline import Pipeline

pytestmark = pytest.mark.usefixtures("offline", "empty_cache")


@pytest.fixture
def specks(tmp_path):
    """Copies of one picture, told apart by a speck far fainter than int8's rounding."""
    rng = np.random.default_rng(0)
    picture = rng.integers(20, 200, (32, 32, 3), np.uint8)
    for index in range(12):
        folder = tmp_path / "specks" / "ab"[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        pixels = picture.copy()
        pixels[index % 2 * 16, index] += 2
        Image.fromarray(pixels).save(folder / f"{index}.png")
    return tmp_path / "specks"


def test_int8_is_kept_where_it_is_exact_enough(tiny_siglip, colours):
    classifier = Classifier(model=tiny_siglip).fit(colours / "train")
    assert classifier.summary_.precision == "int8"


def test_int8_is_dropped_where_it_would_drown_the_differences(tiny_siglip, specks, tmp_path):
    classifier = Classifier(model=tiny_siglip).fit(specks)
    assert classifier.summary_.precision == "fp32"
    classifier.save(tmp_path / "model")
    exact = Classifier(model=tiny_siglip, precision="fp32").fit(specks).predict(specks)
    for each in (classifier, Classifier.load(tmp_path / "model")):
        assert np.array_equal(each.predict(specks).scores.logits, exact.scores.logits)


def test_a_precision_that_was_asked_for_stands(tiny_siglip, specks):
    assert Classifier(model=tiny_siglip, precision="int8").fit(specks).summary_.precision == "int8"


def test_other_examples_need_no_second_check(tiny_siglip, colours, monkeypatch):
    Classifier(model=tiny_siglip).classify(colours, classes="blue,green,red")
    monkeypatch.delattr(Pipeline, "run")
    predictions = Classifier(model=tiny_siglip).classify(colours, colours / "train")
    assert (len(predictions), predictions.encoded) == (42, 0)


def test_only_the_error_that_differs_between_images_counts():
    rng = np.random.default_rng(0)
    exact, noise = rng.normal(size=(2, 200, 300))
    for error, expected in ((0.2 * noise, 0.04), (0.2 * noise[0], 0)):
        views = {"ssl": exact + error}
        assert relative_error(views, views, {"ssl": exact}) == pytest.approx(expected, abs=0.005)
