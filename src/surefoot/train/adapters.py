"""Gradient descent for the adapters on cached features. It returns NumPy arrays."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from surefoot.adapt.baselines.base import Weights, scaled_text
from surefoot.adapt.baselines.gradient import ADAPTED_SHARE, TipAdapterF
from surefoot.adapt.baselines.kernel import TipAdapter
from surefoot.adapt.folds import held_out_folds, keep_examples
from surefoot.adapt.task import Task
from surefoot.errors import InputError
from surefoot.train import GradientDecayLoss, PIDController

LEARNING_RATE = 1e-3  # Adam's, as published for Tip-Adapter-F and SVL-Adapter
MIN_STEPS = 100  # an epoch of a few shots is a single step, which would leave the fit unfinished
SVL_HIDDEN_WIDTH = 256
CLIP_ADAPTER_REDUCTION = 4


class AdapterTrainer:
    """Fits the adapters on the CPU, since they are tiny, and from a fixed seed.

    Args:
        pid: Hold back a quarter of the examples, on which `PIDController` steers the gradient
            decay loss after each epoch. Otherwise the loss is cross-entropy.
    """

    def __init__(self, *, pid: bool = False) -> None:
        self.pid = pid

    def clip_adapter(self, task: Task) -> Weights:
        generator = torch.Generator().manual_seed(0)
        text = _tensor(scaled_text(task))
        width = len(text)
        narrow = max(1, width // CLIP_ADAPTER_REDUCTION)
        weights = {
            "down": _initial((width, narrow), width, generator),
            "up": _initial((narrow, width), narrow, generator),
        }

        def forward(raw: Tensor) -> Tensor:
            adapted = ((raw @ weights["down"]).relu() @ weights["up"]).relu()
            return functional.normalize(raw.lerp(adapted, ADAPTED_SHARE)) @ text

        return _descend(forward, weights, *self._split(task), "embedding", epochs=20, batch=256)

    def tip_cache(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        task, validation = self._split(task)
        keys, votes = TipAdapter().cache(task)
        start = TipAdapterF.grid[0]
        text, values = _tensor(scaled_text(task)), _tensor(start["alpha"] * votes)
        weights = {"keys": _tensor(keys).requires_grad_()}

        def forward(raw: Tensor) -> Tensor:
            features = functional.normalize(raw)
            kernel = (start["beta"] * (features @ weights["keys"].T - 1)).exp()
            return features @ text + kernel @ values

        trained = _descend(
            forward, weights, task, validation, "embedding", epochs=20, batch=256, epsilon=1e-4
        )
        return trained["keys"], votes

    def svl_adapter(self, task: Task) -> Weights:
        generator = torch.Generator().manual_seed(0)
        width, hidden, classes = task.examples["ssl"].shape[1], SVL_HIDDEN_WIDTH, len(task.classes)
        weights = {
            "hidden": _initial((width, hidden), width, generator),
            "hidden_bias": _initial((hidden,), width, generator),
            "output": _initial((hidden, classes), hidden, generator),
            "output_bias": _initial((classes,), hidden, generator),
        }

        def forward(features: Tensor) -> Tensor:
            activations = torch.addmm(weights["hidden_bias"], features, weights["hidden"]).relu()
            return torch.addmm(weights["output_bias"], activations, weights["output"])

        return _descend(
            forward, weights, *self._split(task), "ssl", epochs=50, batch=32, anneal=False
        )

    def _split(self, task: Task) -> tuple[Task, Task | None]:
        if not self.pid:
            return task, None
        folds = held_out_folds(task.labels, task.groups)
        if not folds:
            raise InputError(
                "The PID controller needs examples to validate on: give each class at least three, "
                "from different groups."
            )
        return keep_examples(task, ~folds[0]), keep_examples(task, folds[0])


@torch.enable_grad()
def _descend(
    forward: Callable[[Tensor], Tensor],
    weights: dict[str, Tensor],
    task: Task,
    validation: Task | None,
    view: str,
    *,
    epochs: int,
    batch: int,
    epsilon: float = 1e-8,
    anneal: bool = True,
) -> Weights:
    features, labels = _tensor(task.examples[view]), torch.tensor(task.labels).long()
    # Added in training only, so that the weights do not learn which classes have more examples.
    log_counts = labels.bincount(minlength=len(task.classes)).log()
    epochs = max(epochs, math.ceil(MIN_STEPS / math.ceil(len(labels) / batch)))
    optimizer = torch.optim.Adam(weights.values(), LEARNING_RATE, eps=epsilon, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    loss: torch.nn.Module = torch.nn.CrossEntropyLoss()
    if validation is not None:
        loss = GradientDecayLoss()
        controller = PIDController(loss, optimizer)
    generator = torch.Generator().manual_seed(0)
    for _ in range(epochs):
        for rows in torch.randperm(len(labels), generator=generator).split(batch):
            optimizer.zero_grad()
            loss(forward(features[rows]) + log_counts, labels[rows]).backward()
            optimizer.step()
        if anneal:
            schedule.step()
        if validation is not None:
            logits = forward(_tensor(validation.examples[view])).detach()
            controller.update(logits, validation.labels)
    return {name: weight.detach().numpy() for name, weight in weights.items()}


def _initial(shape: tuple[int, ...], fan_in: int, generator: torch.Generator) -> Tensor:
    """The start that `nn.Linear` takes, without touching the global random state."""
    bound = fan_in**-0.5
    return torch.empty(shape).uniform_(-bound, bound, generator=generator).requires_grad_()


def _tensor(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)
