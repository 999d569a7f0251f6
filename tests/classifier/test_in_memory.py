"""A classifier inside another program: images from memory, threads, and work done only once."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from surefoot import Classifier
from surefoot.classifier import Settings, assessment
from surefoot.classifier.settings import STORED_KEYS
from surefoot.encode import pictures
from surefoot.encode.encoder import Encoder

pytestmark = pytest.mark.usefixtures("offline")

FORMS = {
    "PIL": Image.open,
    "array": lambda file: np.asarray(Image.open(file)),
    "bytes": lambda file: file.read_bytes(),
}


@pytest.fixture
def classifier(tiny_siglip, colours):
    return Classifier(model=tiny_siglip, precision="int8").fit(colours / "train")


@pytest.fixture
def files(colours):
    return sorted((colours / "test").glob("*/*"))


@pytest.mark.parametrize("form", FORMS)
def test_an_image_in_memory_gets_its_files_answer(classifier, files, form):
    expected, images = classifier.predict(files).scores.probabilities, list(map(FORMS[form], files))
    assert np.allclose(classifier.predict(images).scores.probabilities, expected, atol=1e-4)
    assert np.allclose(classifier.predict(images[3]).scores.probabilities, expected[3], atol=1e-4)


def test_frames_from_memory_do_not_fill_the_cache(classifier):
    frames = np.random.default_rng(0).integers(256, size=(3, 20, 20, 3), dtype=np.uint8)
    assert [classifier.predict(frames).encoded for _ in range(2)] == [3, 3]


def test_a_fit_takes_pairs_and_data_frames(tiny_siglip, colours, files, tmp_path):
    train = sorted((colours / "train").glob("*/*"))
    labels, truth = [f.parent.name for f in train], [f.parent.name for f in files]
    pairs = list(zip(map(FORMS["array"], train), labels, strict=True))
    for examples in pairs, pd.DataFrame({"path": map(str, train), "label": labels}):
        images = pd.DataFrame({"image": list(map(FORMS["bytes"], files))})
        predictions = Classifier(model=tiny_siglip).classify(images, examples)
        assert predictions.labels == truth
        assert predictions.save(tmp_path / "out.csv").exists()
    tuner = Classifier(model=tiny_siglip, method="coop", tuner_steps=1)
    assert len(tuner.classify(images, pairs)) == 30


def test_threads_share_a_classifier(classifier, files):
    def answer(file):
        predictions = classifier.predict(Image.open(file))
        return predictions.confidence[0], predictions.estimated_accuracy.value

    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(answer, files)), list(map(answer, files)), atol=1e-5)


def test_the_estimate_is_worked_out_once_and_only_if_read(classifier, files, monkeypatch):
    calls, work = [], assessment.estimate_accuracy
    monkeypatch.setattr(assessment, "estimate_accuracy", lambda s: calls.append(1) or work(s))
    predictions = classifier.predict(files, target_accuracy=0.9)
    assert (len(predictions.labels), len(predictions.unknown), calls) == (30, 30, [])
    assert len(predictions.check) == len(predictions.with_label_next([1]).check)
    assert calls == [1]
    copy = pickle.loads(pickle.dumps(predictions))  # as a process pool returns it
    assert copy.estimated_accuracy == predictions.estimated_accuracy
    assert copy.columns()["label_next"] == predictions.columns()["label_next"]


def test_classify_checks_and_reads_each_image_once(classifier, colours, monkeypatch):
    checked, read, check_file, read_views = [], [], pictures.check_file, Encoder.read
    monkeypatch.setattr(pictures, "check_file", lambda p: checked.append(p) or check_file(p))
    monkeypatch.setattr(Encoder, "read", lambda e, some: read.extend(some) or read_views(e, some))
    classifier.classify(colours / "test", colours / "train", target_accuracy=0.9).columns()
    assert len(checked) == len(read) == 30 + 12


def test_every_setting_is_a_keyword_and_is_stored():
    parameters = inspect.signature(Classifier).parameters.values()
    assert {p.name: p.default for p in parameters} == {f.name: f.default for f in fields(Settings)}
    assert {p.kind for p in parameters} == {inspect.Parameter.KEYWORD_ONLY}
    assert {p.name for p in parameters} == {*STORED_KEYS, "ray"}


def test_a_refit_takes_the_prior_by_name(tiny_siglip, colours):
    fitted = Classifier(model=tiny_siglip, prior="red=0.7,green=0.2").fit(colours / "train")
    origin = fitted.with_classes("red,blue").model_.origin
    prior = Classifier.from_origin(origin, ["red", "blue"]).settings.prior
    assert prior == pytest.approx({"red": 0.7, "blue": 0.1})
    assert Classifier.from_origin(origin, ["red", "teal"]).settings.prior is None
