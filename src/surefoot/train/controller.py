"""Feedback control of β from the gap between confidence and accuracy on validation data."""

import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import distributed

from surefoot.errors import InputError
from surefoot.train.compensation import Compensation
from surefoot.train.gradient_decay import GradientDecayLoss
from surefoot.train.pid import Gains, Law, Memory

PERIOD = 50


class PIDController:
    """Steers `loss.beta` until confidence equals accuracy on images that are not trained on.

    >>> loss = GradientDecayLoss()
    >>> optimizer = torch.optim.SGD(torch.nn.Linear(2, 2).parameters(), lr=0.1)
    >>> controller = PIDController(loss, optimizer)
    >>> controller.update([[4.0, 0.0], [4.0, 0.0]], [0, 1])  # sure of both, right about one
    >>> loss.beta > 1
    True

    Args:
        loss: The loss that is trained with.
        optimizer: Its optimiser. Hooks count its steps and compensate them; between steps its
            settings are untouched, so any scheduler works.
        gains: Proportional, integral and derivative.
        period: The gains' unit of time, in optimiser steps. Calling `update` more often than
            this does not strengthen them. A longer wait counts as one period.
        bounds: The least and the greatest β.
        compensate: Whether to scale steps by G(1) / G(β).
        supply_decay: Whether compensation also adds weight decay in proportion to β − 1.
    """

    def __init__(
        self,
        loss: GradientDecayLoss,
        optimizer: torch.optim.Optimizer,
        *,
        gains: Sequence[float] = Gains(),
        period: int = PERIOD,
        bounds: tuple[float, float] = (0.1, 1e3),
        compensate: bool = True,
        supply_decay: bool = True,
    ) -> None:
        if not isinstance(loss, GradientDecayLoss):
            raise InputError(f"The loss must be a GradientDecayLoss, not {type(loss).__name__}.")
        if not period >= 1:
            raise InputError(f"The period must be at least 1 step, not {period}.")
        if len(gains) != 3:
            raise InputError("Give three gains: proportional, integral and derivative.")
        self.loss, self.period, self.law = loss, period, Law(Gains(*gains), bounds)
        self._memory = self._memory_before = Memory(math.log(loss.beta))
        self._steps, self._has_stepped, self._elapsed = 0, False, 1.0
        # Each is a sum of gaps and a count: this process's unused ones, and those behind β.
        self._observed, self._measured = (0.0, 0.0), (0.0, 0.0)

        while hasattr(optimizer, "optimizer"):  # Accelerate's and Lightning's wrappers
            optimizer = optimizer.optimizer
        self._optimizer = optimizer
        # Running a notebook's cell again must not compensate twice.
        if earlier := vars(optimizer).get("_surefoot_controller"):
            earlier.detach()
        vars(optimizer)["_surefoot_controller"] = self
        self._handles = [optimizer.register_step_post_hook(self._count_step)]
        if compensate:
            self._handles += Compensation(loss, optimizer, supply_decay=supply_decay).handles

    @classmethod
    def as_published(cls, loss: GradientDecayLoss, optimizer: torch.optim.Optimizer) -> Self:
        """The rule that the authors' code comes to: β ← β·exp(3·gap) at each update."""
        wide = (1e-12, 1e12)
        return cls(loss, optimizer, gains=(0, 3, 0), period=1, bounds=wide, supply_decay=False)

    @property
    def gap(self) -> float:
        """Mean confidence less accuracy at the last update; NaN before the first."""
        total, count = self._measured
        return total / count if count else math.nan

    @torch.no_grad()
    def observe(self, logits: Any, labels: Any) -> None:
        """Count a validation batch towards the next `update`. Shapes are those of the loss."""
        logits = torch.as_tensor(logits)
        labels = torch.as_tensor(labels, device=logits.device)
        if labels.shape == logits.shape and logits.ndim > 1:
            labels = labels.argmax(1)
        if logits.ndim < 2 or labels.shape != (len(logits), *logits.shape[2:]):
            raise InputError(
                f"Logits of shape {tuple(logits.shape)} do not go with labels of shape "
                f"{tuple(labels.shape)}. Expected (N, C, ...) and (N, ...)."
            )
        labels = labels if labels.is_floating_point() else labels.long()
        counted = labels != self.loss.ignore_index
        if len(strays := labels[counted & ((labels < 0) | (labels >= logits.shape[1]))]):
            raise InputError(
                f"The label {strays[0].item()} is not among {logits.shape[1]} classes."
            )
        confidence, predictions = logits.float().softmax(1).max(1)
        gaps = (confidence - (predictions == labels).float())[counted]
        self._observed = self._observed[0] + gaps.sum().item(), self._observed[1] + len(gaps)

    def update(self, logits: Any = None, labels: Any = None) -> None:
        """Set β from these validation logits and labels, and from any that were observed.

        Calls with no optimiser step between them count as parts of one validation set. Under
        `torch.distributed` every process must call this, each with its share of the images.
        """
        if logits is not None:
            self.observe(logits, labels)
        total, count = self._take_observed()
        if not math.isfinite(total):
            raise InputError("The validation logits hold NaN or infinity: training has diverged.")
        if not count:
            return
        if self._steps or not self._has_stepped:
            self._elapsed = min(self._steps / self.period, 1.0) or 1.0
            self._steps, self._measured, self._memory_before = 0, (0.0, 0.0), self._memory
        self._measured = self._measured[0] + total, self._measured[1] + count
        self.loss.beta, self._memory = self.law.step(self._memory_before, self.gap, self._elapsed)

    def detach(self) -> None:
        """Remove the hooks from the optimiser."""
        for handle in self._handles:
            handle.remove()

    def state_dict(self) -> dict[str, Any]:
        """β and the controller's memory, as plain data that JSON can hold."""
        return {
            "beta": self.loss.beta,
            "memories": [[m.integral, m.smoothed] for m in (self._memory_before, self._memory)],
            "steps": self._steps,
            "has_stepped": self._has_stepped,
            "elapsed": self._elapsed,
            "measured": self._measured,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Continue from `state_dict`. This also sets the loss's β."""
        self.loss.beta = state["beta"]
        self._memory_before, self._memory = (Memory(*values) for values in state["memories"])
        self._steps, self._has_stepped = state["steps"], state["has_stepped"]
        self._elapsed, self._measured = state["elapsed"], state["measured"]

    def _count_step(self, *_: Any) -> None:
        self._steps += 1
        self._has_stepped = True

    def _take_observed(self) -> list[float]:
        """The sums of all processes, so that each works out the same β."""
        sums = torch.tensor(self._observed, dtype=torch.float64)
        self._observed = (0.0, 0.0)
        if distributed.is_available() and distributed.is_initialized():
            sums = sums.to(self._optimizer.param_groups[0]["params"][0].device)
            distributed.all_reduce(sums)
        return sums.tolist()
