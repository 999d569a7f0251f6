"""Feedback control of β from the gap between confidence and accuracy on validation data."""

import math
from typing import Any

import torch

from surefoot.train.gradient_decay import GradientDecayLoss, mean_gradient


class PIDController:
    """Steers `loss.beta` until validation confidence equals validation accuracy."""

    def __init__(
        self,
        loss: GradientDecayLoss,
        optimizer: torch.optim.Optimizer,
        *,
        gains: tuple[float, float, float] = (0.0, 3.0, 0.0),
        bounds: tuple[float, float] = (0.1, 1000.0),
    ) -> None:
        self.loss, self.gains, self.bounds = loss, gains, bounds
        self._integral, self._gap = math.log(loss.beta), 0.0
        self._rates: list[float] = []
        if isinstance(optimizer, torch.optim.SGD):
            optimizer.register_step_pre_hook(self._scale)
            optimizer.register_step_post_hook(self._unscale)

    def update(self, logits: Any, labels: Any) -> None:
        """Set β from logits and labels of images that are not trained on."""
        confidence, predictions = torch.as_tensor(logits).detach().float().softmax(1).max(1)
        gap = (confidence - (predictions == torch.as_tensor(labels)).float()).mean().item()
        low, high = map(math.log, self.bounds)
        proportional, integral, derivative = self.gains
        self._integral = min(max(self._integral + integral * gap, low), high)
        output = self._integral + proportional * gap + derivative * (gap - self._gap)
        self.loss.beta, self._gap = math.exp(min(max(output, low), high)), gap

    def state_dict(self) -> dict[str, Any]:
        return {"beta": self.loss.beta, "integral": self._integral, "gap": self._gap}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.loss.beta, self._integral, self._gap = state["beta"], state["integral"], state["gap"]

    def _scale(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        self._rates = [group["lr"] for group in optimizer.param_groups]
        for group in optimizer.param_groups:
            group["lr"] = group["lr"] * mean_gradient(1) / mean_gradient(self.loss.beta)

    def _unscale(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        for group, rate in zip(optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate
