from dataclasses import replace

import numpy as np
import pytest
import torch

from surefoot.errors import InputError
from surefoot.train.dataset import Dataset
from surefoot.train.loop import Training
from surefoot.train.network import preprocessing_for
from surefoot.train.recipe import Recipe

RECIPE = Recipe(epochs=3, batch_size=8, learning_rate=0.01)


@pytest.fixture
def noise():
    random = np.random.default_rng(0)
    pixels = random.integers(256, size=(50, 32, 32, 3), dtype=np.uint8)
    rows = np.split(np.arange(50), [25, 40])
    labels = random.integers(3, size=50)
    return Dataset(("a", "b", "c"), preprocessing_for(RECIPE), pixels, labels, *rows, digest="1")


def interrupt(training, checkpoint):
    """Run until the middle of the second epoch."""

    def stop(*_):
        if training.history:
            raise KeyboardInterrupt

    training.optimizer.register_step_post_hook(stop)
    with pytest.raises(KeyboardInterrupt):
        training.run(checkpoint)


@pytest.mark.parametrize(
    "changes", [{"beta": 3.0}, {"optimizer": "adam", "schedule": "steps"}, {"loss": "center"}]
)
def test_a_resumed_run_equals_an_uninterrupted_one(noise, tmp_path, changes):
    recipe = replace(RECIPE, **changes)
    whole = Training(noise, recipe, device="cpu")
    whole.run()
    interrupt(Training(noise, recipe, device="cpu"), tmp_path / "state")
    resumed, steps = Training(noise, recipe, device="cpu"), []
    resumed.optimizer.register_step_post_hook(lambda *_: steps.append(1))
    resumed.run(tmp_path / "state")
    assert len(steps) == 8
    assert resumed.history == whole.history
    torch.testing.assert_close(
        resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0
    )


def test_other_images_do_not_resume_a_run(noise, tmp_path):
    interrupt(Training(noise, RECIPE), tmp_path / "state")
    with pytest.raises(InputError, match="data"):
        Training(replace(noise, digest="2"), RECIPE).run(tmp_path / "state")


def test_test_images_play_no_part(noise):
    histories = []
    for _ in range(2):
        training = Training(noise, replace(RECIPE, epochs=2), device="cpu")
        training.run()
        histories.append(training.history)
        noise.pixels[noise.test], noise.labels[noise.test] = 0, 0
    assert histories[0] == histories[1]
    assert histories[0][-1].beta != 1


def test_a_device_without_foreach_kernels_trains(noise, monkeypatch):
    for check in ("_has_foreach_support", "_device_has_foreach_support"):  # as on Apple's GPUs
        monkeypatch.setattr(torch.nn.utils.clip_grad, check, lambda *_: False)
    training = Training(noise, replace(RECIPE, epochs=1), device="cpu")
    training.run()
    assert np.isfinite(training.history[0].loss)


def test_the_published_rule_acts_once_an_epoch_on_all_validation_images(noise, monkeypatch):
    monkeypatch.setattr("surefoot.train.loop.PERIOD", 1)
    monkeypatch.setattr("surefoot.train.loop.MIN_VALIDATED", 2)
    training, beta = Training(noise, replace(RECIPE, loss="pid-published"), device="cpu"), 1
    training.run()
    for epoch in training.history:
        beta *= np.exp(3 * (epoch.confidence - epoch.accuracy))
        assert epoch.beta == pytest.approx(beta, rel=1e-4)
        assert epoch.accuracy * 15 == pytest.approx(round(epoch.accuracy * 15))


def test_divergence_is_named(noise):
    with pytest.raises(InputError, match="Lower the learning rate"):
        Training(noise, replace(RECIPE, learning_rate=1e3, weight_decay=1e3)).run()
