"""Self-training, with each class's logit a weighted sum of the signals and of the pool's votes.

Each round fits ridge regressions to the present soft labels, and relabels every row from the fits
that leave out its near copies and its burst. How far to trust each term, and how hard to pull the
classes towards even shares, differs between a tidy pool and a camera's card. So one regression,
the schedule, sets them for each class and round from named statistics. The recipe fits it by
running this same code on PyTorch tensors.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surefoot.adapt.default.problem import Problem
from surefoot.adapt.default.regressions import Array, Regression
from surefoot.adapt.default.signals import SIGNALS
from surefoot.adapt.default.statistics import STATISTICS

ROUNDS = 12
BALANCING_STEPS = 4
VOTES = ("image_votes", "burst_votes")  # one for each of `Problem.smoothers`
# How a class is doing, as means over the pool images that it holds.
PROGRESS = (
    "log_share",
    "image_support",  # the votes that they get from other images
    "burst_support",
    "name_support",
    "example_support",
    "example_agreement",  # the votes that its own examples get from other bursts
    "remoteness",
    "certainty",  # their soft labels' height
    "nudge",  # what balancing last added to its logit
)
INPUTS = (*STATISTICS, *PROGRESS, *(f"mean_{name}" for name in PROGRESS), "round")
OUTPUTS = (
    *SIGNALS,
    *VOTES,
    "offset",
    "name_debiasing",
    "share_weight",
    "balancing",
    "kind_balancing",
)
POSITIVE = ("name_logit", "linear_fit", "kernel_fit", *VOTES)  # the schedule gives their logarithms


@dataclass(frozen=True)
class Outcome:
    """The last round.

    Attributes:
        logits: (N, C), in which no row has a vote on itself.
        voters: (N, C) the soft labels that the votes came from.
        signal_weights, vote_weights, offsets: (C, SIGNALS), (C, VOTES) and (C,): the sum's terms.
        inputs: (C, INPUTS) what the schedule last saw.
    """

    logits: Array
    voters: Array
    signal_weights: Array
    vote_weights: Array
    offsets: Array
    inputs: Array


def self_train(problem: Problem, schedule: Regression, xp: Any = np) -> Outcome:
    """Run every round. `xp` is the library of the arrays."""
    signal = {name: problem.signals[:, at] for at, name in enumerate(SIGNALS)}
    known, mass = problem.known.T, problem.mass  # classes first, which keeps sums over them quick
    free = 1 - known.sum(axis=0)
    name_bias = problem.statistics[:, STATISTICS.index("name_bias")]
    names = signal["name_logit"] - name_bias[:, None]
    beliefs = _odds(
        2 * (names + signal["linear_fit"]) + name_bias[:, None] / 2 + signal["gate"], xp
    )
    beliefs = beliefs / beliefs.sum(axis=0)
    examples = known / known.sum(axis=1, keepdims=True).clip(1, None)
    slack = 1 / (len(known) * (len(mass) + 10))  # so that an empty class or pool divides by no 0
    taught = known.sum(axis=1).clip(None, 1)
    kinds = xp.stack([taught, 1 - taught])
    has_pool, nudges = mass.sum(), 0 * name_bias

    for index in range(ROUNDS):
        voters = (known + beliefs * free).T
        votes = xp.stack([smoother(voters).T for smoother in problem.smoothers], axis=1)
        shares = beliefs @ mass
        members = beliefs * mass / (shares + slack)[:, None]
        support = (votes @ members[:, :, None])[:, :, 0]
        progress = {
            "log_share": xp.log(shares * len(known) + 0.1).clip(None, 3) * has_pool,
            "image_support": 3 * support[:, 0] - 1.5 * has_pool,
            "burst_support": 3 * support[:, 1] - 1.5 * has_pool,
            "name_support": (members * names).sum(axis=1).clip(-3, 3),
            "example_support": (members * signal["linear_fit"]).sum(axis=1).clip(-3, 3),
            "example_agreement": 3 * (examples * votes[:, 1]).sum(axis=1),
            "remoteness": 3 * members @ (problem.remoteness - mass @ problem.remoteness),
            "certainty": 4 * (members * beliefs).sum(axis=1) - 3 * has_pool,
            "nudge": nudges.clip(-4, 4) / 2,
        }
        own = xp.stack([progress[name] for name in PROGRESS], axis=1)
        stage = xp.full_like(own[:, :1], 2 * index / (ROUNDS - 1) - 1)
        inputs = xp.hstack(
            [problem.statistics, own, xp.broadcast_to(shares @ own, own.shape), stage]
        )
        weight = schedule(inputs)
        weight |= {name: xp.exp(weight[name].clip(None, 3)) for name in POSITIVE}

        signal_weights = xp.stack([weight[name] for name in SIGNALS], axis=1)
        # A class that its images hardly tell from the rest gets few votes, so they count for more.
        vote_weights = 2 * xp.stack([weight[name] for name in VOTES], axis=1)
        vote_weights = vote_weights / (support.clip(0, None) + 0.15) ** 0.5
        offsets = 2 * weight["offset"] + weight["share_weight"] * progress["log_share"]
        offsets = offsets - weight["name_debiasing"] * weight["name_logit"] * name_bias
        logits = signal_weights[:, None] @ problem.signals + vote_weights[:, None] @ votes
        logits = logits[:, 0] + offsets[:, None]

        odds = _odds(logits, xp)
        if problem.prior is None:
            # Classes with only a name may all be absent, so each kind may keep its own total.
            usual = (kinds @ shares / kinds.sum(axis=1).clip(1, None)) @ kinds
            wanted = usual + (has_pool / len(known) - usual) * _share(weight["kind_balancing"], xp)
            pull = _share(weight["balancing"], xp)
        else:
            wanted, pull = has_pool * problem.prior, 1.0
        factors = _balancing_factors(odds, mass, wanted, pull, slack)
        beliefs = odds * factors[:, None] / (factors @ odds)
        nudges = xp.log(factors)
    return Outcome(
        logits.T + nudges, voters, signal_weights, vote_weights, offsets + nudges, inputs
    )


def _balancing_factors(odds: Array, mass: Array, wanted: Array, pull: Array, slack: float) -> Array:
    """Sinkhorn's steps towards the `wanted` shares if `pull` is 1, and no change if it is 0."""
    factors = 1 + 0 * odds.sum(axis=1)
    for _ in range(BALANCING_STEPS):
        shares = factors * (odds @ (mass / (factors @ odds)))
        factors = (factors * (wanted + slack) / (shares + slack)) ** pull
    return factors


def _share(output: Array, xp: Any) -> Array:
    return (1 + xp.tanh(output)) / 2


def _odds(logits: Array, xp: Any) -> Array:
    # The floor keeps float32 out of its slow subnormal range.
    return xp.exp((logits - xp.amax(logits, axis=0)).clip(-25, None))
