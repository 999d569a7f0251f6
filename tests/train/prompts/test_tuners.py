"""Each tuner's loss against its formula, and the loop that they share."""

import math
from dataclasses import replace
from itertools import combinations

import pytest
import torch
from torch.nn.functional import normalize

from surefoot.encode import pretrained
from surefoot.encode.text import TextSide
from surefoot.train.prompts import TUNERS, loop, tuner_class
from surefoot.train.prompts.encoders import ImageEncoder, load_text_encoder
from surefoot.train.prompts.tuner import Backbone, Batch, Schedule

NAMES, SCALE = ["red", "green", "sky_blue"], 20.0


@pytest.fixture(scope="module")
def backbone(checkpoint):
    image = ImageEncoder(pretrained.load_model(checkpoint), torch.float32)
    return Backbone(load_text_encoder(TextSide(checkpoint), exact=True), lambda: image, SCALE)


@pytest.fixture
def batch(backbone):
    torch.manual_seed(0)
    labels = torch.tensor([0, 1, 2, 2, 1, 0])
    pixels = torch.randn(3, 3, 1, 1)[labels] + 0.2 * torch.randn(6, 3, 32, 32)
    images = normalize(backbone.image(pixels, torch.zeros(1, 0, 32)))
    return Batch(
        NAMES, labels, images, backbone.text(NAMES, backbone.text.opening()[None])[0], pixels
    )


@pytest.fixture
def training_set(batch):
    return loop.TrainingSet(
        NAMES, batch.labels, batch.images, batch.text, lambda r: batch.pixels[r]
    )


def shaken(method, backbone):
    """A tuner away from its start, where some terms are zero."""
    tuner = tuner_class(method)(backbone)
    for parameter in tuner.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return tuner


def cross_entropy(rows, labels):
    return sum(z.exp().sum().log() - z[y] for z, y in zip(rows, labels, strict=True)) / len(labels)


def test_coop(backbone, batch):
    tuner = shaken("coop", backbone)
    assert tuner.contexts.shape[:2] == (1, 16)
    text = backbone.text(NAMES, tuner.contexts)[0]
    expected = cross_entropy(SCALE * batch.images @ text.T, batch.labels)
    torch.testing.assert_close(tuner.loss(batch), expected)


def test_kgcoop(backbone, batch):
    tuner = shaken("kgcoop", backbone)
    text = backbone.text(NAMES, tuner.contexts)[0]
    expected = cross_entropy(SCALE * batch.images @ text.T, batch.labels)
    expected += 8 * (1 - sum(text[k] @ batch.text[k] for k in range(3)) / 3)
    torch.testing.assert_close(tuner.loss(batch), expected)


def test_cocoop(backbone, batch):
    tuner = shaken("cocoop", backbone)
    rows = [
        SCALE * backbone.text(NAMES, tuner.contexts + tuner.widen(tuner.narrow(f).relu()))[0] @ f
        for f in batch.images
    ]
    torch.testing.assert_close(tuner.loss(batch), cross_entropy(rows, batch.labels))


def test_prograd_projects_only_when_the_gradients_conflict(backbone, batch):
    tuner, conflicts = shaken("prograd", backbone), set()
    for sign in (1, -1):
        for turn in range(3):
            batch = replace(
                batch, text=sign * 5 * batch.text.roll(turn, 0) / batch.text.norm(dim=1)[0]
            )
            logits = SCALE * batch.images @ backbone.text(NAMES, tuner.contexts)[0].T
            soft = (
                -((SCALE * batch.images @ batch.text.T).softmax(1) * logits.log_softmax(1)).sum()
                / 6
            )
            a, b = (
                torch.autograd.grad(loss, tuner.contexts, retain_graph=True)[0].ravel()
                for loss in (cross_entropy(logits, batch.labels), soft)
            )
            conflicts.add(bool(a @ b < 0))
            tuner.backward(batch)
            expected = a if a @ b >= 0 else a - (a @ b) / (b @ b) * b
            torch.testing.assert_close(tuner.contexts.grad.ravel(), expected, atol=1e-4, rtol=1e-3)
    assert conflicts == {True, False}


def test_proda(backbone, batch):
    tuner = shaken("proda", backbone)
    assert [tuner.NAME_AT.count(place) for place in (0, 8, 16)] == [8, 8, 16]
    torch.manual_seed(1)
    drawn = torch.randperm(32)[:4].tolist()
    text = torch.cat(
        [
            backbone.text([*NAMES, ""], tuner.contexts[[j]], name_at=[tuner.NAME_AT[j]])
            for j in drawn
        ]
    )
    mean, rows = text.mean(0), []
    for f, y in zip(batch.images, batch.labels, strict=True):
        spread = [
            sum(f**2 @ ((t[k] - mean[k]) - (t[y] - mean[y])) ** 2 for t in text) / 5
            for k in range(3)
        ]
        rows.append(SCALE * mean[:3] @ f + SCALE**2 * torch.stack(spread) / 2)
    overlap = sum(abs(a @ b) for a, b in combinations(text[:, 3], 2)) / 6
    torch.manual_seed(1)
    torch.testing.assert_close(tuner.loss(batch), cross_entropy(rows, batch.labels) + 0.1 * overlap)


def test_maple(backbone, batch):
    tuner = shaken("maple", backbone)
    tokens = [tuner.contexts[0], *tuner.deep]
    visual = torch.stack([t @ m.weight.T + m.bias for t, m in zip(tokens, tuner.maps, strict=True)])
    images = normalize(backbone.image(batch.pixels, visual))
    text = backbone.text(NAMES, tuner.contexts, deep=tuner.deep)[0]
    expected = cross_entropy(SCALE * images @ text.T, batch.labels)
    torch.testing.assert_close(tuner.loss(batch), expected)


def test_promptsrc(backbone, batch):
    tuner = shaken("promptsrc", backbone)
    images = normalize(backbone.image(batch.pixels, tuner.visual))
    text = backbone.text(NAMES, tuner.contexts, deep=tuner.deep)[0]
    logits, frozen = SCALE * images @ text.T, (SCALE * batch.images @ batch.text.T).softmax(1)
    expected = cross_entropy(logits, batch.labels)
    expected += 25 * abs(text - batch.text).mean() + 10 * abs(images - batch.images).mean()
    expected += (frozen * (frozen / logits.softmax(1)).log()).sum(1).mean() / 3
    torch.testing.assert_close(tuner.loss(batch), expected)


def test_promptsrc_ends_at_the_gaussian_mean_of_its_path(backbone):
    tuner = tuner_class("promptsrc")(backbone)
    for epoch in range(1, 51):
        tuner.visual.data.fill_(epoch)
        tuner.after_step(epoch / 50)
    tuner.finish()
    weights = {epoch: math.exp(-((epoch - 30) ** 2) / (2 * 30**2)) for epoch in range(1, 51)}
    expected = sum(epoch * weight for epoch, weight in weights.items()) / sum(weights.values())
    torch.testing.assert_close(tuner.visual.data, torch.full_like(tuner.visual, expected))


@pytest.mark.parametrize("method", TUNERS)
def test_training_lowers_the_loss_and_every_tensor_matters(method, backbone, batch, training_set):
    def loss():
        torch.manual_seed(1)
        return tuner.loss(batch).item()

    tuner = tuner_class(method)(backbone)
    start, before = {k: v.clone() for k, v in tuner.named_parameters()}, loss()
    loop.train(tuner, training_set, replace(tuner.schedule, steps=12, batch=6))
    after = loss()
    assert after < before
    for name, parameter in tuner.named_parameters():
        assert not torch.equal(parameter, start[name]), name
        trained, parameter.data = parameter.data, parameter.data + torch.randn_like(parameter)
        assert loss() != after, name
        parameter.data = trained


@pytest.mark.parametrize("method", ["proda", "promptsrc"])
def test_an_interrupted_run_resumes_exactly(method, backbone, training_set, tmp_path, monkeypatch):
    def run(resume, stop_at=None):
        torch.manual_seed(0)
        tuner, steps = tuner_class(method)(backbone), []
        backward = tuner.backward

        def counted(batch):
            if len(steps) == stop_at:
                raise KeyboardInterrupt
            steps.append(batch)
            return backward(batch)

        tuner.backward = counted
        loop.train(tuner, training_set, Schedule(steps=4, batch=3), resume=resume)
        return tuner.learned(), len(steps)

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    whole, _ = run(None)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "run", stop_at=3)
    for left in (1, 0):
        resumed, steps = run(tmp_path / "run")
        assert steps == left
        torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


def test_a_small_class_gets_an_equal_share_of_each_batch():
    labels = torch.tensor([0] * 200 + [1] + [2] * 9)
    training_set = loop.TrainingSet(NAMES, labels, labels[:, None], torch.arange(3), None)
    for _ in range(5):
        batch = training_set.draw(Schedule(steps=1, batch=20, classes=2), with_pixels=False)
        assert batch.labels.bincount().tolist() == [10, 10]
        assert torch.equal(batch.text[batch.labels], batch.images[:, 0])
        assert batch.names == [NAMES[column] for column in batch.text]
