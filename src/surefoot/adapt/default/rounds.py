"""Self-training in which no image vouches for itself.

Each round fits a ridge regression to the current soft labels, and relabels every row from the fit
that leaves that row out. How far to trust that fit, the examples and the names, and how hard to
pull the classes towards their expected shares, differs between an even pool and one that is
nearly all one class. So a small recurrent network sets them for each class and round, from
statistics that hold no image features. `recipes/refit_head.py` fits it, by running this same
code on PyTorch tensors.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from surefoot.adapt.default.problem import MAX_ROWS, Problem

ROUNDS = 12
STATISTICS = 12
DIALS = 9
PENALTY = 0.4
BALANCING_STEPS = 3
FIRST_WEIGHTS = (4.0, 2.0, -1.0)  # of `Problem.signals`, before the network has seen anything
FIRST_SIDE_WEIGHTS = (1.5, -0.5, 1.0, 0.5, 1.0, -0.5)  # of `Problem.sides`, likewise
Array = Any  # of NumPy or of PyTorch


@dataclass(frozen=True)
class Outcome:
    """The last round. Logits are `gain * echo + weights @ (signals, sides) + offsets`.

    Attributes:
        logits: (C, N), in which each row is left out of its own `echo`.
        echo: (C, N) the fit to the other rows' soft labels.
        echo_weights: (C, k) that fit with every row in, on `Problem.directions`.
        echo_means: (C, 1) its intercept.
        gain: (C, 1).
        weights: (C, 3 + S).
        offsets: (C, 1).
        statistics: (C, STATISTICS + S) what the network last saw of each class.
    """

    logits: Array
    echo: Array
    echo_weights: Array
    echo_means: Array
    gain: Array
    weights: Array
    offsets: Array
    statistics: Array


def self_train(problem: Problem, network: Mapping[str, Array], xp: Any = np) -> Outcome:
    """Run every round. `xp` is the library of the arrays."""
    signals, facts, expected = problem.signals, problem.facts, problem.expected
    count = max(problem.known.shape[-1], 1)
    squares = problem.directions**2
    name_bias = signals[..., 1, :] @ problem.mass.mT
    standing = facts @ network["facts"]
    untaught, sides = 1 - facts[..., :1], problem.sides
    first_weights = xp.asarray(FIRST_WEIGHTS, dtype=facts.dtype)
    first_sides = untaught * xp.asarray(FIRST_SIDE_WEIGHTS[: sides.shape[-2]], dtype=facts.dtype)
    logits = first_weights @ signals - name_bias + first_sides @ sides
    beliefs = _normalised(_odds(logits, xp))
    state, strength = 0 * standing, 0 * name_bias[..., :1, :]
    for index in range(ROUNDS):
        # Past the sizes that the network knows, the penalty grows so that the fit stays as smooth.
        penalty = PENALTY * max(1, count / MAX_ROWS) ** 0.5 * xp.exp(strength)
        kept = problem.variances / (problem.variances + penalty)
        targets = problem.known + beliefs * problem.free
        means = targets.sum(axis=-1, keepdims=True) / count
        echo_weights = (targets @ problem.directions) * kept
        leverage = kept @ squares.mT + 1 / max(count, 2)
        echo = (echo_weights @ problem.directions.mT + means - leverage * targets) / (1 - leverage)

        statistics, height = _statistics(problem, beliefs, targets, echo, xp)
        drive = standing + statistics @ network["statistics"] + network["rounds"][index]
        state = xp.tanh(drive + state @ network["memory"])
        shares = beliefs @ problem.mass.mT
        context = xp.concatenate([state.mean(axis=-2, keepdims=True), shares.mT @ state], axis=-1)
        state = xp.tanh(state @ network["own"] + context @ network["context"])
        dials = state @ network["dials"] + network["resting"][index]

        dial = [dials[..., at : at + 1] for at in range(DIALS)]
        gain = xp.exp(dial[0]) / (height + 0.15) ** 0.5
        names = xp.exp(dial[2])
        weights = xp.concatenate([xp.exp(dial[1]), names, -names * dial[3]], axis=-1)
        offsets = 3 * dial[4] - names * name_bias * dial[5] - gain * height * dial[6]
        logits = gain * echo + (weights[..., None, :] @ signals)[..., 0, :] + offsets
        side_weights = first_sides * (1 + 2 * dials[..., DIALS:])
        logits = logits + side_weights @ sides
        pull = 1 / (1 + xp.exp(-2 * dial[7]))
        beliefs, nudges = _balanced(logits, problem.mass, expected, pull, xp)
        strength = 2 * xp.tanh(dial[8].mean(axis=-2, keepdims=True))
    weights = xp.concatenate([weights, side_weights], axis=-1)
    return Outcome(
        logits + nudges, echo, echo_weights, means, gain, weights, offsets + nudges, statistics
    )


def _statistics(
    problem: Problem, beliefs: Array, targets: Array, echo: Array, xp: Any
) -> tuple[Array, Array]:
    """How each class is doing, and the mean echo among its members."""
    count = problem.known.shape[-1]
    sizes = targets.sum(axis=-1, keepdims=True) + 0.1
    shots = problem.known.sum(axis=-1, keepdims=True)
    members, examples = targets / sizes, problem.known / shots.clip(1, None)
    pooled = beliefs * problem.mass
    shares = pooled.sum(axis=-1, keepdims=True)
    pooled = pooled / (shares + 0.1 / (count + 1))

    def mean(weights: Array, values: Array) -> Array:
        return (weights * values).sum(axis=-1, keepdims=True)

    height, own = mean(members, echo).clip(0, None), mean(examples, echo)
    signals = (problem.signals @ pooled[..., None])[..., 0]
    # Other classes' examples that this class's fit claims, as a multiple of an even share.
    others = examples.sum(axis=-2, keepdims=True) - examples
    columns = [
        xp.log(shares / problem.expected + 0.05).clip(None, 3),
        2 * shares,
        xp.log(sizes.clip(None, MAX_ROWS / 2) + 1) / 2 - 1.5,
        4 * height - 2,
        3 * own,
        3 * (own - height) * (shots > 0),
        3 * mean(others, echo.clip(0, None) ** 2).clip(None, 1),
        4 * mean(pooled, beliefs) - 3,
        4 * signals[..., :1] - 1,
        signals[..., 1:2].clip(-4, 4),
        (signals[..., 1:2] - problem.signals[..., 1, :] @ problem.mass.mT).clip(-4, 4),
        5 * mean(pooled, problem.remoteness).clip(-1, 1),
        (pooled @ problem.sides.mT).clip(-3, 3),
    ]
    return xp.concatenate(columns, axis=-1), height


def _balanced(
    logits: Array, mass: Array, expected: Array, pull: Array, xp: Any
) -> tuple[Array, Array]:
    """Beliefs pulled towards the expected shares, and the offsets that do it.

    These are Sinkhorn's steps if `pull` is 1, and change nothing if it is 0.
    """
    odds = _odds(logits, xp)
    factors = 1 + 0 * pull
    slack = expected / (mass.shape[-1] + 10)  # so that an empty pool pulls at nothing
    for _ in range(BALANCING_STEPS):
        shares = factors * (odds @ (mass / (factors.mT @ odds)).mT)
        wanted = expected * mass.sum(axis=-1, keepdims=True)
        factors = (factors * (wanted + slack) / (shares + slack)) ** pull
    return _normalised(odds * factors), xp.log(factors)


def _odds(logits: Array, xp: Any) -> Array:
    # The floor keeps float32 out of its slow subnormal range.
    return xp.exp((logits - xp.amax(logits, axis=-2, keepdims=True)).clip(-25, None))


def _normalised(odds: Array) -> Array:
    return odds / odds.sum(axis=-2, keepdims=True)
