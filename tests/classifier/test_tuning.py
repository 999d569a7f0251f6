"""Every tuner through the public classifier, on tiny random checkpoints."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tiny_models

from surefoot import Classifier, calibrate, metrics
from surefoot.classifier.methods import PROMPT_TUNERS
from surefoot.encode.encoder import Encoder
from surefoot.errors import InputError
from surefoot.train.prompts.text_side import PromptedText
from surefoot.train.prompts.tower import PromptedTower


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tiny_models.write_colours(tmp_path_factory.mktemp("tuning") / "colours")


def fitted(method, checkpoint, data, **options):
    options = {"tuner_steps": 3, "precision": "fp32"} | options
    return Classifier(method=method, model=checkpoint, **options).fit(data / "train")


def logits(classifier, data):
    return classifier.predict(data / "test").scores.shifted_logits()


@pytest.mark.parametrize("family", ["tiny_siglip", "tiny_clip"])
@pytest.mark.parametrize("method", PROMPT_TUNERS)
def test_a_tuned_model_survives_saving_and_takes_new_names(method, family, data, request, tmp_path):
    classifier = fitted(method, request.getfixturevalue(family), data)
    wider = classifier.with_added_classes("grey")
    classifier.save(tmp_path / "model")
    wider.save(tmp_path / "wider")
    loaded = Classifier.load(tmp_path / "model")
    np.testing.assert_array_equal(logits(loaded, data), logits(classifier, data))
    for other in loaded.with_added_classes("grey"), Classifier.load(tmp_path / "wider"):
        assert other.classes_ == ("blue", "green", "red", "grey")
        np.testing.assert_allclose(logits(other, data), logits(wider, data), atol=1e-5)
    renamed = [loaded.with_classes(names) for names in ("cat,dog", "dog,cat", "cow,hen")]
    assert set(renamed[0].predict(data / "test").labels) <= {"cat", "dog"}
    first, swapped, others = (logits(other, data) for other in renamed)
    np.testing.assert_allclose(first, swapped[:, ::-1], atol=1e-5)
    assert not np.allclose(first, others, atol=1e-5)


@pytest.mark.parametrize("method", PROMPT_TUNERS)
def test_each_stored_tensor_changes_the_output(method, tiny_siglip, data):
    model = fitted(method, tiny_siglip, data).model_
    paths, text, (tower,) = [str(data / "test/red/0.png")], model.text, model.towers
    rng = np.random.default_rng(0)

    def shaken(array):
        return array[::-1] if array.dtype.kind == "i" else array + rng.random(array.shape, "f4")

    def output(weights, tower):
        head = model.head.with_classes(model.classes, model.head.text_)
        head.side = PromptedText(text.checkpoint, text.template, weights, exact=True)
        head = head.with_classes(["red", "grey"], head.side.embed(["red", "grey"]))
        return head.predict(Encoder([tower], precision="fp32").features(paths)).logits, head.text_

    before = output(text.weights, tower)
    changes = [(text.weights | {k: shaken(v)}, tower) for k, v in text.weights.items()]
    for name, array in tower.weights.items():
        changes.append(
            (text.weights, PromptedTower(text.checkpoint, weights={name: shaken(array)}))
        )
    assert bool(tower.weights) == (method in ("maple", "promptsrc"))
    for change in changes:
        assert not all(map(np.allclose, before, output(*change)))


def test_cocoop_predicts_what_it_trained(tiny_siglip, data):
    import torch

    from surefoot.train.prompts import tuner_class
    from surefoot.train.prompts.encoders import load_text_encoder
    from surefoot.train.prompts.tuner import Backbone, Batch

    model = fitted("cocoop", tiny_siglip, data).model_
    head, weights = model.head, model.text.weights
    backbone = Backbone(load_text_encoder(model.text, exact=True), None, head.logit_scale_)
    tuner = tuner_class("cocoop")(backbone)
    tuner.load_state_dict({name: torch.tensor(weights[name]) for name in tuner.state_dict()})
    batch = Batch(model.classes, torch.tensor(head.labels_), torch.tensor(head.examples_), None)
    found = metrics.nll(head.predict({"embedding": head.examples_}), head.labels_)
    assert found == pytest.approx(tuner.loss(batch).item(), abs=1e-5)


def test_dac_is_on_by_default_and_changes_confidence_alone(tiny_clip, data):
    on, off = (
        fitted("coop", tiny_clip, data, **options).with_classes("cat,dog,hen")
        for options in ({}, {"dac": False})
    )
    found, plain = (classifier.predict(data / "test") for classifier in (on, off))
    assert found.labels == plain.labels
    assert not np.allclose(found.confidence, plain.confidence)
    text, base = on.model_.text, list(tiny_models.COLOURS)
    dac = calibrate.DistanceAware(text.embed_frozen(base), text.embed(base))
    expected = dac.transform(plain.scores, text.embed_frozen(on.classes_), text.embed(on.classes_))
    np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-5)


def test_a_name_given_at_fit_is_like_one_added_later(tiny_clip, data):
    later = fitted("kgcoop", tiny_clip, data)
    at_fit = Classifier(**vars(later.settings)).fit(data / "train", classes="grey")
    expected = logits(later.with_added_classes("grey"), data)
    np.testing.assert_allclose(logits(at_fit, data), expected, atol=1e-4)


@pytest.mark.parametrize("method", ["cocoop", "maple"])
def test_a_repeated_predict_does_not_import_pytorch(method, tiny_siglip, data, tmp_path, cli):
    fit = ["fit", "--examples", data / "train", "--method", method, "--model", tiny_siglip]
    assert cli(*fit, "--tuner-steps", 2, "-o", tmp_path / "model").code == 0
    predict = ["predict", tmp_path / "model", data / "test", "--add-classes", "grey"]
    assert cli(*predict, "-o", tmp_path / "predictions.csv").code == 0
    code = (
        "import sys; from surefoot import Classifier; "
        "Classifier.load(sys.argv[1]).with_added_classes('grey').predict(sys.argv[2]); "
        "print('torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, *predict[1:3]], text=True)
    assert printed.strip() == "False"


def test_bad_requests_name_their_cause(tiny_siglip, data, monkeypatch):
    classifier = Classifier(method="coop", model=tiny_siglip, tuner_steps=1)
    with pytest.raises(InputError, match="examples of at least two classes"):
        classifier.fit(classes="cat,dog")
    monkeypatch.setattr("surefoot.train.prompts.learning.train", None)  # refused before training
    with pytest.raises(InputError, match="With 16 tuned tokens"):
        classifier.fit(data / "train", classes=["x" * 48])
    with pytest.raises(InputError, match="at least 1"):
        replace(classifier.settings, tuner_steps=0)
    with pytest.raises(InputError, match="need a --method"):
        Classifier(dac=False)
