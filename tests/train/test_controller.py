import json
import math
from functools import partial

import pytest
import torch
from torch import nn

from surefoot import Scores, metrics
from surefoot.errors import InputError
from surefoot.train import GradientDecayLoss, PIDController


def controlled(build=PIDController, **options):
    optimizer = torch.optim.SGD(nn.Linear(1, 1).parameters(), lr=0.1)
    return build(GradientDecayLoss(), optimizer, **options), optimizer


def validation(seed=0, shape=(60, 5)):
    torch.manual_seed(seed)
    return 3 * torch.randn(shape), torch.randint(shape[1], (shape[0], *shape[2:]))


def gap_of(logits, labels):
    return metrics.signed_gap(Scores.from_logits(logits), labels)


def test_the_published_rule_is_one_setting():
    (controller, optimizer), expected = controlled(PIDController.as_published), 1.0
    for seed in range(4):
        optimizer.step()
        controller.update(*validation(seed))
        expected *= math.exp(3 * gap_of(*validation(seed)))
        assert controller.loss.beta == pytest.approx(expected, rel=1e-5)


def test_underconfidence_lowers_beta():
    controller, _ = controlled()
    controller.update([[0.1, 0.0]] * 4, [0] * 4)
    assert controller.loss.beta < 1


@pytest.mark.parametrize("method", ["update", "observe"])
def test_batches_of_one_validation_set_count_as_the_whole(method):
    (whole, first), (pieces, second) = controlled(period=1), controlled(period=1)
    logits, labels = validation()
    first.step()
    second.step()
    whole.update(logits, labels)
    for batch in zip(logits.split(25), labels.split(25), strict=True):
        getattr(pieces, method)(*batch)
    pieces.update()
    assert pieces.loss.beta == pytest.approx(whole.loss.beta)


def test_dense_soft_ignored_and_numpy_labels():
    logits, labels = validation(shape=(6, 5, 3, 2))
    rows, flat = logits.movedim(1, -1).reshape(-1, 5), labels.flatten()
    ignored = torch.cat([flat, torch.full((9,), -100)])
    for batch in [
        (logits, labels),
        (rows, nn.functional.one_hot(flat).float()),
        (torch.cat([rows, rows[:9]]), ignored),
        (rows.numpy(), flat.numpy().astype("uint8")),
    ]:
        controller, _ = controlled()
        controller.update(*batch)
        assert controller.gap == pytest.approx(gap_of(rows, flat), abs=1e-6)


def test_state_survives_json():
    pairs = [controlled(period=3), controlled(period=3)]
    (first, optimizer), (second, _) = pairs
    for seed in range(3):
        first.update(*validation(seed))
        optimizer.step()
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    for controller, optimizer in pairs:
        optimizer.step()
        controller.update([[0.1, 0.0]], [0])
    assert second.state_dict() == first.state_dict()


@pytest.mark.parametrize(
    ("logits", "labels", "cause"),
    [
        ([[1.0, 0.0]], [0, 1, 1], "shape"),
        ([[1.0, 0.0]], [2], "label 2"),
        ([[math.nan, 0.0]], [0], "diverged"),
    ],
)
def test_bad_validation_data_is_named_and_leaves_beta_alone(logits, labels, cause):
    controller, _ = controlled()
    with pytest.raises(InputError, match=cause):
        controller.update(logits, labels)
    assert controller.loss.beta == 1


@pytest.mark.parametrize(
    "make",
    [
        partial(torch.optim.SGD, lr=0.05, momentum=0.9),
        partial(torch.optim.Adam, lr=0.003),
        partial(torch.optim.AdamW, lr=0.003),
    ],
    ids=["sgd", "adam", "adamw"],
)
def test_the_defaults_calibrate_a_network_that_would_overfit(make):
    torch.manual_seed(0)
    labels = torch.randint(5, (6400,))
    features = 0.4 * torch.randn(5, 20)[labels] + torch.randn(6400, 20)
    train, held, test = torch.arange(6400).split([400, 3000, 3000])

    def fit(control):
        torch.manual_seed(1)
        network = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 5))
        optimizer, loss = make(network.parameters()), GradientDecayLoss()
        scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 70)
        controller = PIDController(loss, optimizer)
        for _ in range(70):
            for rows in train[torch.randperm(400)].split(40):
                optimizer.zero_grad()
                loss(network(features[rows]), labels[rows]).backward()
                optimizer.step()
            scheduler.step()
            if control:
                controller.update(network(features[held]), labels[held])
        scores = Scores.from_logits(network(features[test]))
        return metrics.accuracy(scores, labels[test]), metrics.ece(scores, labels[test])

    (plain_accuracy, plain_ece), (accuracy, ece) = fit(False), fit(True)
    assert ece < 0.04 < 0.1 < plain_ece
    assert accuracy > plain_accuracy - 0.005
