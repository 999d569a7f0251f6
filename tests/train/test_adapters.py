import numpy as np
import pytest
import torch

from surefoot._utils.rows import unit
from surefoot.adapt import Task
from surefoot.classifier.methods import BY_GRADIENT, create_head
from surefoot.errors import InputError
from surefoot.scores import Scores
from surefoot.train import PIDController
from surefoot.train.adapters import AdapterTrainer


def noise_task(shots):
    random = np.random.default_rng(0)
    features = random.normal(size=(3 * shots, 64)).astype(np.float32)
    views = {"embedding": features, "ssl": features}
    rows = np.arange(3 * shots)
    return Task(tuple("abc"), views, rows % 3, rows, views, unit(random.normal(size=(3, 64))), 10)


@pytest.mark.parametrize("method", BY_GRADIENT)
def test_the_numpy_head_fits_the_examples_that_pytorch_trained_on(method):
    task, head = noise_task(4), create_head(method)
    state = torch.get_rng_state()
    with torch.no_grad():
        weights = next(head.learn(task, head.grid[:1]))
    trained = Scores.from_logits(head.logits(weights, task.examples))
    plain = create_head("zero-shot").fit(task).predict(task.examples)
    gain = trained.log_probability_of(task.labels) - plain.log_probability_of(task.labels)
    assert gain.mean() > 0.2
    assert torch.equal(state, torch.get_rng_state())


def test_the_controller_answers_overconfidence_on_held_back_examples(monkeypatch):
    seen, update = [], PIDController.update

    def spy(controller, logits, labels):
        update(controller, logits, labels)
        seen.append((len(labels), controller.loss.beta))

    monkeypatch.setattr(PIDController, "update", spy)
    AdapterTrainer(pid=True).svl_adapter(noise_task(40))
    assert seen[-1][0] == 30
    assert seen[-1][1] > 2


def test_held_back_examples_stay_out_of_the_cache():
    keys, votes = AdapterTrainer(pid=True).tip_cache(noise_task(4))
    assert len(keys) == len(votes) == 9


def test_the_controller_needs_examples_to_spare():
    with pytest.raises(InputError, match="at least three"):
        create_head("clip-adapter", pid=True).fit(noise_task(1))
