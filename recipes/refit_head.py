"""Fit the two small networks of the default head on simulated tasks.

    python recipes/refit_head.py rounds FEATURES.npz ...      # steers self-training
    python recipes/refit_head.py confidence FEATURES.npz ...  # then, since it depends on that

The files are laid out as the ready features are, and only their `train/` rows are read. Each
command replaces its own part of the weights file. With --mixed they fit the pair for tasks in
which only some classes have examples, whose rounds start from the other pair's.
"""

import argparse
import json
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np
import torch

from recipes.simulated_tasks import Source, draw_episode
from surefoot.adapt.default import networks, rounds
from surefoot.adapt.default.confidence import judge
from surefoot.adapt.default.problem import FACTS, Problem
from surefoot.adapt.default.readout import Readout, left_out, linear_map
from surefoot.adapt.default.sides import SIDE_FACTS, SIDE_SIGNS

WIDTH = 24
USES = 3
RECALL_WEIGHT = 0.5  # rows weigh as their class's size to the minus this, so rare classes count
NEW_WEIGHT = 0.2  # of rows from outside the pool, which include the classes that it lacks
# Of rows of classes without examples, which the others must not swallow: in the pool, and new.
NAME_WEIGHTS = 1.3, 2.5
CONFIDENCE_STEPS = 500  # with more, the network learns to recognise the data sets
MIXED_CONFIDENCE_STEPS = 2000


def parameter(*shape, size=1.0):
    return torch.randn(shape) * size / shape[0] ** 0.5


def first_rounds_network():
    """Random, but resting on settings that work passably for every kind of pool."""
    resting = torch.tensor([2.2, 0.7, 0.3, 0.3, 0, 0.4, 0.2, -0.5, 0]).repeat(rounds.ROUNDS, 1)
    resting[0, :3] = torch.tensor([0.5, 1.4, 0.6])
    return {
        "facts": parameter(FACTS, WIDTH, size=0.5),
        "statistics": parameter(rounds.STATISTICS, WIDTH, size=0.5),
        "rounds": torch.zeros(rounds.ROUNDS, WIDTH),
        "memory": parameter(WIDTH, WIDTH, size=0.2),
        "own": torch.eye(WIDTH),
        "context": parameter(2 * WIDTH, WIDTH, size=0.3),
        "dials": torch.zeros(WIDTH, rounds.DIALS),
        "resting": resting,
    }


def first_mixed_network():
    """The usual one, with room for what `Sides` adds."""
    network = dict(networks.shipped("rounds"))
    rows = {"facts": SIDE_FACTS, "statistics": SIDE_SIGNS}
    for name, more in rows.items():
        network[name] = np.pad(network[name], [(0, more), (0, 0)])
    for name in ("dials", "resting"):
        network[name] = np.pad(network[name], [(0, 0), (0, SIDE_SIGNS)])
    return network


def rounds_loss(episode, network):
    """A bounded cross-entropy, so that hopeless rows do not steer."""
    problems = [variant.problem for variant in episode.variants]
    stacked = (np.stack([getattr(p, f.name) for p in problems]) for f in fields(Problem)[2:])
    problem = Problem(*map(torch.tensor, (problems[0].directions, problems[0].variances, *stacked)))
    outcome = rounds.self_train(problem, network, torch)

    count, new = problem.known.shape[-1], episode.new_points
    fits = np.stack([np.split(variant.ridge(new).T, 2) for variant in episode.variants])
    names = np.stack([variant.names.T for variant in episode.variants])
    sides = torch.tensor(np.stack([variant.sides.T for variant in episode.variants]))
    signals = torch.tensor(np.stack([fits[:, 0], names, fits[:, 1]], axis=2))
    echo = outcome.echo_weights @ torch.tensor(new / np.sqrt(problems[0].variances)).T
    logits = outcome.gain * (echo + outcome.echo_means) + outcome.offsets
    logits = logits + (outcome.weights[..., :3, None] * signals).sum(dim=2)
    logits = logits + outcome.weights[..., 3:] @ sides
    logits = torch.cat([outcome.logits, logits], dim=2)

    truth = torch.tensor(episode.truth).expand(len(problems), 1, -1)
    right = logits.log_softmax(dim=1).gather(1, truth.clip(0))[:, 0]
    pooled = problem.free[:, 0] * (truth[:, 0, :count] >= 0)
    labels = truth[:, 0, :count].clip(0)
    sizes = torch.zeros(logits.shape[:2]).scatter_add(1, labels, pooled).gather(1, labels)
    pooled = pooled / sizes.clip(1) ** RECALL_WEIGHT
    pool_weight = 0.3 if episode.kind == "later" else 1 - NEW_WEIGHT
    pooled *= pool_weight / pooled.sum(dim=1, keepdim=True).clip(5)
    rest = (1 - pooled.sum(dim=1, keepdim=True)).expand(-1, len(new)) / len(new)
    unshown = (problem.known.sum(dim=2) == 0).gather(1, truth[:, 0].clip(0))
    name_weights = torch.where(torch.arange(len(episode.truth)) < count, *NAME_WEIGHTS)
    weights = torch.cat([pooled, rest], dim=1) * torch.where(unshown, name_weights, 1)
    return (weights * (1 - (0.5 * right).exp())).sum(dim=1).mean()


def fit_rounds(draw, random, steps, network):
    recent = []

    def loss():
        # Drawing an episode costs more than learning from it, so each is used a few times.
        if len(recent) < 20 or random.random() < 1 / USES:
            recent.append(draw())
            del recent[:-500]
            return rounds_loss(recent[-1], network)
        return rounds_loss(recent[random.integers(len(recent))], network)

    return descend(network, loss, steps, rate=0.005)


def judged_rows(episode, network):
    """For each variant, the signs of its unlabelled rows and which of them are right."""
    for variant in episode.variants:
        problem = variant.problem
        outcome = rounds.self_train(problem, network)
        pool, count = np.flatnonzero(problem.free[0]), problem.known.shape[1]
        if len(pool) > 30:
            yield _judged(problem, outcome, left_out(problem, outcome, pool), episode.truth[pool])
        # Classes that are added later are met only among new images.
        if len(pool) <= 30 or episode.kind == "later":
            mapped = linear_map(problem, outcome, variant.ridge)(episode.new_points)
            inputs = mapped, variant.names, variant.sides, episode.remoteness[count:]
            yield _judged(problem, outcome, inputs, episode.truth[count:])


def _judged(problem, outcome, inputs, truth):
    logits, signs = Readout.of(problem, outcome)(*inputs)
    return signs, logits.argmax(axis=1) == truth, logits.shape[1]


def fit_confidence(tasks, random, steps):
    width = tasks[0][0].shape[1]
    network = {
        "hidden": parameter(width, WIDTH, size=0.5),
        "hidden_bias": torch.zeros(WIDTH),
        "chance": torch.zeros(WIDTH),
        "direct": torch.zeros(width),
        "doubt": torch.zeros(WIDTH, 2),
        "biases": torch.zeros(3),
    }
    drawn = [random.choice(len(right), 128, replace=len(right) < 128) for _, right, _ in tasks]
    signs, right = (
        torch.tensor(np.stack([task[at][rows] for task, rows in zip(tasks, drawn, strict=True)]))
        for at in (0, 1)
    )
    guess = torch.tensor([[1 / classes] for *_, classes in tasks])

    def loss():
        batch = random.integers(len(tasks), size=64)
        log_odds, log_doubt = judge(signs[batch], network, torch)
        chance = guess[batch] + (1 - guess[batch]) * log_odds.sigmoid()
        chance = chance.clip(1e-4, 1 - 1e-4)
        by_row = -torch.where(right[batch], chance, 1 - chance).log().mean()
        accuracy = right[batch].float().mean(dim=1, keepdim=True)
        # The interval's ends are quantiles of the accuracy, so they take the pinball loss.
        shifts = log_doubt.mean(dim=1, keepdim=True).exp() * torch.tensor([-1, 1])
        misses = accuracy - (chance.detach().logit()[..., None] + shifts).sigmoid().mean(dim=1)
        pinball = misses * (torch.tensor([0.05, 0.95]) - (misses < 0).float())
        return by_row + 10 * pinball.mean()

    return descend(network, loss, steps, rate=0.01, decay=0.3)


def descend(network, loss, steps, rate, decay=0.02):
    tensors = [tensor.requires_grad_() for tensor in network.values()]
    groups = [
        {"params": [tensor], "weight_decay": 0 if name in ("resting", "biases") else decay}
        for name, tensor in network.items()
    ]
    optimizer = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / 20, 1 - step / steps)
    )
    total = 0.0
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        value = loss()
        value.backward()
        torch.nn.utils.clip_grad_norm_(tensors, 0.2, error_if_nonfinite=True)
        optimizer.step()
        schedule.step()
        total += value.item()
        if step % 250 == 0:
            print(f"step {step}: loss {total / 250:.4f}", flush=True)
            total = 0.0
    return {name: tensor.detach().numpy() for name, tensor in network.items()}


def save(name, network, path):
    stored = json.loads(path.read_text()) if path.exists() else {}
    stored[name] = {key: np.float64(array).round(4).tolist() for key, array in network.items()}
    path.write_text(json.dumps(stored, separators=(",", ":")).replace('],"', '],\n"') + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("network", choices=["rounds", "confidence"])
    parser.add_argument("features", nargs="+", type=Path)
    parser.add_argument("--steps", type=int, default=1800, help="episodes to learn from")
    parser.add_argument("--resume", action="store_true", help="start from the stored rounds")
    parser.add_argument("--mixed", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    sources, random = [Source(path) for path in args.features], np.random.default_rng(args.seed)
    # Mixed variants differ only in their names, so an episode has fewer.
    draw = partial(draw_episode, sources, random, 3 if args.mixed else 6, args.mixed)
    shipped = partial(networks.shipped, "rounds", mixed=args.mixed)
    if args.network == "rounds":
        first = first_mixed_network if args.mixed else first_rounds_network
        start = shipped() if args.resume else first()
        start = {name: torch.asarray(array, copy=True) for name, array in start.items()}
        network = fit_rounds(draw, random, args.steps, start)
    else:
        tasks = [task for _ in range(args.steps) for task in judged_rows(draw(), shipped())]
        steps = MIXED_CONFIDENCE_STEPS if args.mixed else CONFIDENCE_STEPS
        network = fit_confidence(tasks, random, steps)
    save("mixed " * args.mixed + args.network, network, networks.PATH)


if __name__ == "__main__":
    main()
