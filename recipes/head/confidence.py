"""Fit the chance of being right, and how far it is off on a set that played no part in its fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit

from recipes.head.trials import Trial
from surefoot._utils.chunks import sampled_rows
from surefoot.adapt.default.confidence import (
    CHANCE_INPUTS,
    OF_IMAGE,
    SPREAD_INPUTS,
    chance_log_odds,
    describe_answers,
    spread_inputs,
)
from surefoot.adapt.default.regressions import Regression
from surefoot.adapt.default.self_training import self_train
from surefoot.adapt.validation import SHIFTS, shift_log_prior

ROWS = 120  # of each trial
# What all of a task's images share can be learned only from a few sets, so it is held back more.
IMAGE_PENALTY, SHARED_PENALTY = 1e-4, 4e-3


@dataclass(frozen=True)
class Answers:
    """Some of a trial's answers, as `describe_answers` gives them, and which were right."""

    described: np.ndarray
    right: np.ndarray
    classes: int

    @classmethod
    def of(cls, trial: Trial, schedule: Regression) -> Self:
        problem, judged = trial.problem, sampled_rows(len(trial.truth), ROWS)
        outcome, rows = self_train(problem, schedule, torch), judged - len(trial.truth)
        logits, signals = outcome.logits.numpy()[rows], problem.signals.numpy()[:, :, rows]
        similarity = problem.similarity.numpy()[rows]
        described = describe_answers(logits, signals, similarity, outcome.inputs.numpy())
        return cls(described, logits.argmax(axis=1) == trial.truth.numpy()[judged], logits.shape[1])


def fit_chance(answers: Sequence[Answers]) -> Regression:
    """Penalised logistic regression, in which a wrong skill may still be right by luck."""
    inputs = np.vstack([one.described for one in answers])
    right = np.concatenate([one.right for one in answers])
    luck = np.concatenate([np.full(len(one.right), 1 / one.classes) for one in answers])
    penalty = np.where(np.isin(CHANCE_INPUTS, OF_IMAGE), IMAGE_PENALTY, SHARED_PENALTY)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat[1:]
        skill = expit(flat[0] + inputs @ weights.astype(np.float32)).clip(1e-6, 1 - 1e-6)
        chance = luck + (1 - luck) * skill
        likelihood = np.where(right, chance, 1 - chance)
        slopes = np.where(right, -1, 1) / likelihood * (1 - luck) * skill * (1 - skill) / len(right)
        gradient = np.r_[slopes.sum(), slopes.astype(np.float32) @ inputs + penalty * weights]
        return -np.log(likelihood).mean() + penalty @ weights**2 / 2, gradient

    return _minimised(loss, CHANCE_INPUTS, "log_odds", jac=True)


def fit_spread(by_set: Mapping[str, Sequence[Answers]]) -> Regression:
    """The scale that makes each set's answers likeliest, under chances fitted without that set."""
    inputs, likelihoods = [], []
    for name, answers in by_set.items():
        chance = fit_chance([one for other in by_set if other != name for one in by_set[other]])
        for one in answers:
            shifted = chance_log_odds(one.described, chance, one.classes)[:, None] + SHIFTS
            logs = -np.logaddexp(0, np.where(one.right, -1, 1)[:, None] * shifted).sum(axis=0)
            likelihoods.append(np.exp(logs - logs.max()))
            inputs.append(spread_inputs(one.described))
    described, likelihood = np.array(inputs), np.array(likelihoods)

    def loss(flat: np.ndarray) -> float:
        prior = np.exp(shift_log_prior(np.exp(flat[0] + described @ flat[1:])[:, None]))
        evidence = (prior * likelihood).sum(axis=1) / prior.sum(axis=1)
        return float(-np.log(evidence).mean() + 0.1 * flat[1:] @ flat[1:])

    return _minimised(loss, SPREAD_INPUTS, "log_spread", jac=False)


def _minimised(loss: Callable, inputs: Sequence[str], output: str, *, jac: bool) -> Regression:
    found = minimize(loss, np.zeros(1 + len(inputs)), jac=jac, method="L-BFGS-B", tol=1e-6).x
    return Regression(tuple(inputs), (output,), found[1:, None], found[:1])
