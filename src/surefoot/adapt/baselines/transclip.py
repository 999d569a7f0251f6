"""TransCLIP: a Gaussian mixture over the pool, held to the names and smoothed over neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np

from surefoot._utils.rows import unit
from surefoot.adapt.baselines.base import (
    Baseline,
    Setting,
    Weights,
    one_hot,
    sample_images,
    scaled_text,
)
from surefoot.adapt.neighbours import nearest
from surefoot.adapt.task import Task, Views
from surefoot.errors import InputError
from surefoot.scores import Scores

# The authors' constants.
NEIGHBOURS = 3
ROUNDS = 10
ASSIGNMENT_STEPS = 5
SEEDS_PER_CLASS = 8
LIKELIHOOD_DIVISOR = 50

POOL_LIMIT = 5000  # the graph is quadratic in the pool, and the model keeps its nodes
SAME_IMAGE = 1 - 1e-5  # a cosine that is 1 but for rounding
MAX_COPIES = 3  # that a search looks past
VARIANCE_FLOOR = 1e-8  # for a dimension that never varies


class TransClip(Baseline):
    """Transductive in `fit`. After that, an image takes one assignment step on the fitted graph."""

    name = "transclip"
    grid = tuple({"gamma": gamma} for gamma in (0.002, 0.01, 0.02, 0.2))
    learns_from_pool = True

    def learn(self, task: Task, settings: Sequence[Setting]) -> Iterator[Weights]:
        from scipy.sparse import csr_array

        if len(task.pool["embedding"]) <= NEIGHBOURS:
            raise InputError(f"The method {self.name} needs over {NEIGHBOURS} unlabelled images.")
        pool = unit(sample_images(task, "embedding", POOL_LIMIT))
        examples, targets = unit(task.examples["embedding"]), one_hot(task)
        nodes, size = np.concatenate([pool, examples]), len(pool)
        found, cosines = _neighbours(nodes, nodes)
        rows = np.repeat(np.arange(len(nodes)), NEIGHBOURS)
        graph = csr_array((cosines.ravel(), (rows, found.ravel())), shape=(len(nodes),) * 2)
        graph = (graph + graph.T)[:size] / (2 * NEIGHBOURS)

        zero_shot = _softmax(pool @ scaled_text(task))
        text = scaled_text(task) * (0.5 if len(examples) else 1.0)
        first_means = targets.T @ examples
        for index in np.flatnonzero(~targets.any(axis=0)):
            surest = np.argsort(-zero_shot[:, index])[:SEEDS_PER_CLASS]
            first_means[index] = pool[surest].sum(axis=0)

        for setting in settings:
            mass = np.full((len(nodes), 1), 1 / size, np.float32)
            mass[size:] = LIKELIHOOD_DIVISOR * setting["gamma"] / max(len(examples), 1)
            second_moment = (mass * nodes**2).sum(axis=0)
            assignments = np.concatenate([zero_shot, targets])
            means, variance = unit(first_means), np.full_like(second_moment, 1 / nodes.shape[1])
            for _ in range(ROUNDS):
                # ln p⁰ and the Gaussian's exponent are both linear, up to a constant in each row.
                slopes = means / variance / LIKELIHOOD_DIVISOR
                matrix, bias = text + slopes.T, -(slopes * means).sum(axis=1) / 2
                evidence = pool @ matrix + bias
                for _ in range(ASSIGNMENT_STEPS):
                    assignments[:size] = _softmax(evidence + graph @ assignments)
                weighted = mass * assignments
                sums = weighted.T @ nodes
                means = unit(sums)
                spread = second_moment + weighted.sum(axis=0) @ means**2 - 2 * (sums * means).sum(0)
                variance = np.maximum(spread / mass.sum(), VARIANCE_FLOOR)
            yield {"matrix": matrix, "bias": bias, "nodes": nodes, "assignments": assignments}

    def logits(self, weights: Weights, views: Views) -> np.ndarray:
        features = unit(views["embedding"])
        found, cosines = _neighbours(features, weights["nodes"])
        # A new image has no incoming edges, so its outgoing ones count twice.
        votes = np.einsum("in,ink->ik", cosines, weights["assignments"][found]) / NEIGHBOURS
        return features @ weights["matrix"] + weights["bias"] + votes


def _neighbours(features: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices and cosines of each row's nearest nodes, other than copies of itself."""
    found, cosines = nearest(features, nodes, NEIGHBOURS + MAX_COPIES)
    cosines[cosines > SAME_IMAGE] = -1
    best = np.argsort(-cosines, axis=1, kind="stable")[:, :NEIGHBOURS]
    return np.take_along_axis(found, best, 1), np.take_along_axis(cosines, best, 1).clip(min=0)


def _softmax(logits: np.ndarray) -> np.ndarray:
    probabilities = Scores.from_logits(logits).probabilities
    # Subnormal numbers would slow the products that follow a hundredfold.
    return np.maximum(probabilities, 1e-20, dtype=np.float32)
