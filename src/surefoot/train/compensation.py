"""Gives back the step size that a large β takes away, without disturbing the scheduler."""

from collections.abc import Callable
from typing import Any

import torch

from surefoot.train.gradient_decay import GradientDecayLoss, mean_gradient

# β moves confidence mainly through the weight decay that compensation strengthens. With the usual
# small decay it has to reach the hundreds, which costs accuracy and can make SGD diverge. So each
# unit of β above 1 supplies this much more. The second is for AdamW, and at its usual rate of
# 0.001 shrinks weights about as fast as the first does under SGD at 0.1 with momentum.
COUPLED_DECAY = 1.5e-3
DECOUPLED_DECAY = 0.6


class Compensation:
    """Hooks that scale each optimiser step by G(1) / G(β), then put the settings back.

    For SGD the learning rate is scaled. Adam and its kin divide the gradient's size out, so a
    larger rate would overshoot; there the gradient and the weight decay are scaled, which for
    SGD would come to the same.
    """

    def __init__(
        self, loss: GradientDecayLoss, optimizer: torch.optim.Optimizer, *, supply_decay: bool
    ) -> None:
        self.loss, self.supply_decay = loss, supply_decay
        self._originals: list[tuple[dict[str, Any], str, Any]] = []
        self.handles = [
            optimizer.register_step_pre_hook(self._before_step),
            optimizer.register_step_post_hook(self._restore),
        ]

    def _before_step(
        self, optimizer: torch.optim.Optimizer, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]] | None:
        self._restore()  # in case the last step raised
        factor = mean_gradient(1.0) / mean_gradient(self.loss.beta)
        if factor == 1:
            return None
        is_sgd = isinstance(optimizer, torch.optim.SGD)
        groups = optimizer.param_groups
        # A group that is exempt while others decay (biases, norms) stays exempt.
        decaying = [group for group in groups if group.get("weight_decay")] or groups
        for group in decaying:
            if "weight_decay" in group:
                decay = group["weight_decay"] * factor + self._supplied(group)
                self._replace(group, "weight_decay", decay / factor if is_sgd else decay)
        if is_sgd:
            for group in groups:
                self._replace(group, "lr", group["lr"] * factor)
            return None
        # Lightning and L-BFGS compute the gradient inside the step. args[0] is the optimiser.
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if closure is None:
            _scale_gradients(optimizer, factor)
            return None
        return args[:1], {**kwargs, "closure": _scaling(closure, optimizer, factor)}

    def _supplied(self, group: dict[str, Any]) -> float:
        unit = DECOUPLED_DECAY if group.get("decoupled_weight_decay") else COUPLED_DECAY
        return unit * max(0.0, self.loss.beta - 1) if self.supply_decay else 0.0

    def _replace(self, group: dict[str, Any], key: str, value: Any) -> None:
        self._originals.append((group, key, group[key]))
        group[key] = value

    def _restore(self, *_: Any) -> None:
        while self._originals:
            group, key, value = self._originals.pop()
            group[key] = value


def _scale_gradients(optimizer: torch.optim.Optimizer, factor: float) -> None:
    parameters = (p for group in optimizer.param_groups for p in group["params"])
    if gradients := [p.grad.detach() for p in parameters if p.grad is not None]:
        torch._foreach_mul_(gradients, factor)


def _scaling(
    closure: Callable[[], Any], optimizer: torch.optim.Optimizer, factor: float
) -> Callable[[], Any]:
    def scaled() -> Any:
        value = closure()
        _scale_gradients(optimizer, factor)
        return value

    return scaled
