"""The chance that an answer is right.

Self-training's own probabilities say only that its labels agree with each other. A small network,
fitted on simulated tasks whose truth is known, reads the chance from other signs too. It may be
off on a new task by a shift in log-odds that all rows share. It says how large a shift to expect,
and held-out examples then narrow that down.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from surefoot._utils.rows import normalise, pick
from surefoot.adapt.default.rounds import Array

SHIFTS = np.linspace(-6, 6, 240)
SUREST = 1e-4  # no answer is surer than one less this
TAIL = 6  # degrees of freedom of the belief about the shift: some tasks are unlike any simulated
TAIL_90 = 1.943  # the scales of that t distribution that leave 5% on each side


def judge(signs: Array, network: Mapping[str, Array], xp: Any = np) -> tuple[Array, Array]:
    """For each row, the log-odds of being right other than by luck, and the log of the doubt.

    The doubt is how far the shift may reach, down and up, within a 90% interval.
    """
    hidden = xp.tanh(signs @ network["hidden"] + network["hidden_bias"])
    log_odds = hidden @ network["chance"] + signs @ network["direct"] + network["biases"][0]
    return log_odds, hidden @ network["doubt"] + network["biases"][1:]


def chance_log_odds(
    signs: np.ndarray, network: Mapping[str, np.ndarray], classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the log-odds of being right, and the log of the doubt."""
    log_odds, log_doubt = judge(signs, network)
    return np.log((classes * np.exp(log_odds.clip(-20, 9)) + 1) / (classes - 1)), log_doubt


def log_likelihoods(log_odds: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How well each of `SHIFTS` explains which held-out examples were right."""
    signed = np.where(right, 1, -1)[:, None] * (log_odds[:, None] + SHIFTS)
    return -weights @ np.logaddexp(0, -signed)


def shift_range(log_doubt: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    """The 5%, 50% and 95% points of the shift, given the rows' doubt and the held-out examples."""
    scales = np.where(SHIFTS < 0, *np.exp(log_doubt.mean(axis=0))) / TAIL_90
    log_belief = -(TAIL + 1) / 2 * np.log1p((SHIFTS / scales) ** 2 / TAIL) - np.log(scales)
    log_belief += log_likelihood
    weights = np.exp(log_belief - log_belief.max())
    return np.interp([0.05, 0.5, 0.95], (weights.cumsum() - weights / 2) / weights.sum(), SHIFTS)


def probabilities(logits: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Rows whose top class has the given chance, with the others in the order of their logits."""
    classes, chosen = logits.shape[1], logits.argmax(axis=1)
    top = (np.arange(len(logits)), chosen)
    chances = chances.clip(1.001 / classes, 1 - SUREST)[:, None]
    others = np.array(logits)
    others[top] = -np.inf
    # The further ahead the top class is, the less the gaps between the others mean.
    second = others.max(axis=1)
    softness = 1 + (pick(logits, chosen) - second) / 6
    others = normalise(np.exp(((others - second[:, None]) / softness[:, None]).clip(-12, None)))
    # Flatten the others just enough that none overtakes the top class.
    even, room = 1 / (classes - 1), 0.9995 * chances / (1 - chances)
    kept = ((room - even) / np.maximum(others.max(axis=1, keepdims=True) - even, 1e-6)).clip(0, 1)
    result = (kept * others + (1 - kept) * even) * (1 - chances)
    result[top] = chances[:, 0]
    return result
