import numpy as np
import pytest
from PIL import Image

from surefoot import Classifier
from surefoot.classifier import precision
from surefoot.classifier.precision import relative_error
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.pipeline import Pipeline
from surefoot.encode.towers import ClipImageTower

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


def test_mixed_is_tried_before_fp32(tiny_siglip, colours, monkeypatch):
    towers, paths = [ClipImageTower(Checkpoint.resolve(tiny_siglip))], sorted(colours.glob("*/*/*"))
    int8, mixed, exact = (
        Encoder(towers, precision=name).features(paths) for name in ("int8", "mixed", "fp32")
    )
    # The first view lies within the layers that stay in floats.
    errors = [np.var(views["early"] - exact["early"], axis=0).sum() for views in (int8, mixed)]
    assert errors[1] < errors[0]
    measured = iter([0.08, 0.08])
    monkeypatch.setattr(precision, "relative_error", lambda *views: next(measured))
    assert (
        precision.checked(Encoder(towers, precision="int8"), [], paths).runtime.precision == "mixed"
    )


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
