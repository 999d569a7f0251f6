import math
from functools import partial

import pytest
import torch
from torch.optim import SGD, Adam, AdamW, lr_scheduler

from surefoot.train import GradientDecayLoss, PIDController
from surefoot.train.compensation import COUPLED_DECAY, DECOUPLED_DECAY

BETA = 20.0
FACTOR = 0.5 / ((BETA * math.log(BETA) - BETA + 1) / (BETA - 1) ** 2)


def descend(make, *, scale=1.0, schedule=None, closure=False, beta=None, **options):
    """Weights and learning rates after steps on a quadratic, compensated if `beta` is given."""
    weight = torch.tensor([1.0, -2.0, 0.5], dtype=torch.float64, requires_grad=True)
    optimizer = make([weight])
    if beta:
        PIDController(GradientDecayLoss(beta=beta), optimizer, **options)
    scheduler, rates = schedule and schedule(optimizer), []

    def backward():
        optimizer.zero_grad()
        (scale * (weight - 3).square().sum()).backward()

    for _ in range(6):
        if closure:
            optimizer.step(backward)
        else:
            backward()
            optimizer.step()
        if scheduler:
            scheduler.step()
        rates.append(optimizer.param_groups[0]["lr"])
    return weight.detach(), rates


@pytest.mark.parametrize(
    "schedule",
    [
        None,
        partial(lr_scheduler.StepLR, step_size=2),
        partial(lr_scheduler.CosineAnnealingLR, T_max=6),
        partial(lr_scheduler.LambdaLR, lr_lambda=lambda step: 1 / (1 + step)),
    ],
)
def test_sgd_steps_as_if_its_rate_were_scaled_and_the_scheduler_sees_nothing(schedule):
    sgd = partial(SGD, momentum=0.9, weight_decay=0.01)
    run = partial(descend, schedule=schedule)
    weights, rates = run(partial(sgd, lr=0.01), beta=BETA, supply_decay=False)
    torch.testing.assert_close(weights, run(partial(sgd, lr=0.01 * FACTOR))[0])
    assert rates == run(partial(sgd, lr=0.01))[1]


@pytest.mark.parametrize("closure", [False, True])
@pytest.mark.parametrize(("adam", "unit"), [(Adam, COUPLED_DECAY), (AdamW, DECOUPLED_DECAY)])
def test_adam_keeps_its_rate_and_gets_a_larger_gradient_and_decay(adam, unit, closure):
    make = partial(adam, lr=0.01, eps=1.0)  # so large an epsilon makes the gradient's size matter
    found, _ = descend(partial(make, weight_decay=0.02), beta=BETA, closure=closure)
    decay = 0.02 * FACTOR + unit * (BETA - 1)
    torch.testing.assert_close(found, descend(partial(make, weight_decay=decay), scale=FACTOR)[0])


def test_sgd_is_supplied_with_decay_in_proportion_to_beta():
    found, _ = descend(partial(SGD, lr=0.01), beta=BETA)
    by_hand = partial(SGD, lr=0.01, weight_decay=COUPLED_DECAY * (BETA - 1))
    torch.testing.assert_close(found, descend(by_hand, scale=FACTOR)[0])


@pytest.mark.parametrize("options", [{"beta": 1.0}, {"beta": BETA, "compensate": False}])
@pytest.mark.parametrize("make", [SGD, Adam, AdamW])
def test_steps_are_untouched_at_beta_one_or_without_compensation(make, options):
    assert torch.equal(descend(make, **options)[0], descend(make)[0])


def test_a_group_that_is_exempt_from_decay_stays_exempt():
    decayed, exempt = (torch.ones(1, requires_grad=True) for _ in range(2))
    groups = [{"params": [decayed]}, {"params": [exempt], "weight_decay": 0}]
    optimizer = AdamW(groups)
    PIDController(GradientDecayLoss(beta=BETA), optimizer)
    (0 * (decayed + exempt)).backward()
    optimizer.step()
    assert decayed < 0.99
    assert exempt == 1


def test_a_second_controller_replaces_the_first():
    def make(parameters):
        optimizer = SGD(parameters, lr=0.01)
        PIDController(GradientDecayLoss(beta=BETA), optimizer)
        return optimizer

    assert torch.equal(descend(make, beta=BETA)[0], descend(partial(SGD, lr=0.01), beta=BETA)[0])
