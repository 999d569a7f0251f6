"""The chance that an answer is right.

Self-training's own probabilities say only that its labels agree with each other. A logistic
regression, fitted on tasks whose truth is known, reads the chance from further statistics too. On
a new task it is off by some shift in log-odds. A second regression says how large a shift to
expect, and `Validation` narrows that down.
"""

import numpy as np

from surefoot._utils.rows import normalise, pick
from surefoot.adapt.default.regressions import Regression, stacked
from surefoot.adapt.default.self_training import INPUTS
from surefoot.adapt.default.signals import SIGNALS

OF_IMAGE = (
    "margin",  # of the top logit over the second
    "doubt",  # minus the log of the top softmax probability
    "name_margin",
    "debiased_name_margin",
    "linear_fit_margin",
    "kernel_fit_margin",
    "similarity",  # to the nearest example
)
CHANCE_INPUTS = (*OF_IMAGE, *INPUTS[:-1])
SPREAD_INPUTS = ("any_examples", "has_examples", "mean_log_shots", "burstiness", "log_classes")
SUREST = 1e-4  # no answer is surer than one less this


def describe_answers(
    logits: np.ndarray, signals: np.ndarray, similarity: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """(N, CHANCE_INPUTS) for each row's top class. The shapes are those of `Problem`, `Outcome`."""
    chosen = logits.argmax(axis=1)
    signal = {name: signals[:, at].T for at, name in enumerate(SIGNALS)}

    def margin(values: np.ndarray) -> np.ndarray:
        others = np.array(values)
        others[np.arange(len(chosen)), chosen] = -np.inf
        return pick(values, chosen) - others.max(axis=1)

    odds = np.exp((logits - pick(logits, chosen)[:, None]).clip(-30, None))
    bias = inputs[:, INPUTS.index("name_bias")]
    columns = {
        "margin": np.log(margin(logits).clip(0, 30) + 0.5),
        "doubt": 2 * np.log(odds.sum(axis=1)),
        "name_margin": margin(signal["name_logit"]).clip(-2, 2),
        "debiased_name_margin": margin(signal["name_logit"] - bias).clip(-2, 2),
        "linear_fit_margin": margin(signal["linear_fit"]).clip(-3, 3),
        "kernel_fit_margin": margin(signal["kernel_fit"]).clip(-3, 3),
        "similarity": (4 * similarity - 2) * inputs[0, INPUTS.index("any_examples")],
    }
    return np.hstack([stacked(columns, OF_IMAGE), inputs[chosen, :-1]])


def chance_log_odds(answers: np.ndarray, chance: Regression, classes: int) -> np.ndarray:
    """The log-odds of being right. The regression gives those of being right other than by luck."""
    skill = chance(answers)["log_odds"].clip(-20, 9)
    return np.log((classes * np.exp(skill) + 1) / (classes - 1))


def spread_inputs(answers: np.ndarray) -> np.ndarray:
    """(SPREAD_INPUTS,) for a set of answers."""
    return answers[:, [CHANCE_INPUTS.index(name) for name in SPREAD_INPUTS]].mean(axis=0)


def shift_spread(answers: np.ndarray, spread: Regression) -> float:
    """The scale of the shift that these answers may share."""
    return float(np.exp(spread(spread_inputs(answers))["log_spread"]))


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
