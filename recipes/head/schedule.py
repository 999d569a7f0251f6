"""Fit the schedule by gradient descent through all the rounds of self-training."""

from collections.abc import Sequence

import numpy as np
import torch

from recipes.head.trials import Trial
from surefoot.adapt.default.regressions import Regression
from surefoot.adapt.default.self_training import INPUTS, OUTPUTS, self_train

# A schedule that already works fairly well. The other outputs start at 0.
START = {
    "name_probability": 0.3,
    "kernel_fit": -0.7,
    "name_error": -0.3,
    "burst_name_logit": 0.1,
    "burst_kernel_fit": 0.1,
    "gate": 1.0,
    "unfamiliarity": 0.5,
    "image_votes": 0.7,
    "burst_votes": 0.7,
    "name_debiasing": 0.6,
    "balancing": 0.8,
}
BATCH, LEARNING_RATE, WEIGHT_DECAY, MAX_GRADIENT = 8, 0.02, 0.002, 0.7
# Some statistics say which of the few sets a trial comes from, and a schedule that leans on them
# fails on a new set. Their weights decay faster, and most inputs are dropped now and then.
FASTER_DECAY = {"burstiness": 100} | dict.fromkeys(
    (
        *("scatter", "lopsidedness", "proximity", "log_classes", "log_pool_per_class"),
        *("name_spread", "name_bias_spread", "name_vote_unevenness"),
        *("remoteness", "example_remoteness", "mean_remoteness"),
    ),
    10,
)
DROPOUT = 0.15
NEVER_DROPPED = (
    *("has_examples", "any_examples", "mixed", "share_without_examples"),
    *("log_shots", "mean_log_shots", "name_trust", "round"),
)
POWER = 0.5  # of the generalised cross-entropy: at 0 it is the log loss, and at 1 the error rate
BALANCED_SHARE = 0.3  # of the loss, in which every class counts alike however rare it is
EASY = 0.18  # added to a trial's loss before its logarithm, so that easy tasks count too


def loss_of(trial: Trial, schedule: Regression) -> torch.Tensor:
    """How badly the schedule labels the trial's images."""
    truth = trial.truth
    logits = self_train(trial.problem, schedule, torch).logits[-len(truth) :]
    chances = logits.softmax(dim=1)[torch.arange(len(truth)), truth]
    rarity = 1 / (torch.bincount(truth)[truth] + 3)
    weights = (1 - BALANCED_SHARE) / len(truth) + BALANCED_SHARE * rarity / rarity.sum()
    return torch.log(EASY + weights @ (1 - (chances + 1e-4) ** POWER) / POWER)


def fit_schedule(trials: Sequence[Trial], steps: int) -> Regression:
    """Adam, with each trial's gradient clipped: now and then one is huge."""
    weights = torch.zeros(len(INPUTS), len(OUTPUTS), requires_grad=True)
    intercept = torch.tensor([START.get(name, 0.0) for name in OUTPUTS], requires_grad=True)
    parameters, dropout = [weights, intercept], np.where(np.isin(INPUTS, NEVER_DROPPED), 0, DROPOUT)
    decay = WEIGHT_DECAY * torch.tensor([[FASTER_DECAY.get(name, 1)] for name in INPUTS])
    optimiser, random = torch.optim.Adam(parameters, betas=(0.9, 0.99)), np.random.default_rng(0)
    for step in range(steps):
        weights.grad, intercept.grad = decay * weights.detach(), torch.zeros_like(intercept)
        for index in random.integers(len(trials), size=BATCH):
            kept = torch.tensor((random.random(len(INPUTS)) >= dropout) / (1 - dropout)).float()
            schedule = Regression(INPUTS, OUTPUTS, kept[:, None] * weights, intercept)
            gradients = torch.autograd.grad(loss_of(trials[index], schedule), parameters)
            size = float(torch.nn.utils.get_total_norm(gradients))
            weights.grad += gradients[0] / (BATCH * max(1, size / MAX_GRADIENT))
            intercept.grad += gradients[1] / (BATCH * max(1, size / MAX_GRADIENT))
        optimiser.param_groups[0]["lr"] = (
            LEARNING_RATE * min(1, (step + 1) / 10) * (1 - step / steps)
        )
        optimiser.step()
    return Regression(INPUTS, OUTPUTS, weights.detach(), intercept.detach())
