"""Cross-entropy with a probability-dependent gradient decay (Zhang and Xie, 2024)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from surefoot.errors import InputError

# Past this cross-entropy the loss is a straight line to within rounding, and exp(50) / β still
# fits in float32.
_LINEAR_FROM = 50.0
_BETA_RANGE = (1e-12, 1e12)


class GradientDecayLoss(nn.CrossEntropyLoss):
    """Cross-entropy after adding ln β to the true class's logit.

    Its gradient is that of cross-entropy divided by 1 + (β − 1)·p, where p is the true class's
    plain softmax probability. So β > 1 stops pushing on examples that are already right, and
    β = 1 is cross-entropy. Predict with the plain softmax.

    Arguments and shapes are those of `torch.nn.CrossEntropyLoss`. A soft target gives the
    weighted mean of the loss of each class. Half-precision logits give a float32 loss.

    >>> loss = GradientDecayLoss(beta=3.0)
    >>> round(loss(torch.zeros(1, 4), torch.tensor([0])).item(), 3)  # ln(1 + 3 / 3)
    0.693
    """

    def __init__(
        self,
        weight: Tensor | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
        beta: float = 1.0,
    ) -> None:
        if reduction not in ("mean", "sum", "none"):
            raise InputError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}.")
        if not 0 <= label_smoothing <= 1:
            raise InputError(f"label_smoothing must lie in [0, 1], not {label_smoothing}.")
        super().__init__(
            weight, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing
        )
        # A tensor, so that a new β does not recompile. Not a buffer, which `.half()` would round.
        self._beta = torch.ones((), dtype=torch.float64, device="cpu")
        self.beta = beta

    @property
    def beta(self) -> float:
        """The decay rate. It may be set between steps."""
        return self._beta.item()

    @beta.setter
    def beta(self, value: float) -> None:
        low, high = _BETA_RANGE
        if not low <= value <= high:
            raise InputError(f"beta must lie between {low:g} and {high:g}, not {value}.")
        self._beta.fill_(value)

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        logits = input.to(torch.promote_types(input.dtype, torch.float32))
        if logits.ndim == 1:
            return self.forward(logits[None], target[None]).squeeze(0)
        nll = -logits.log_softmax(1)
        soft = target.is_floating_point()
        losses, weights = (self._soft if soft else self._hard)(nll, target)
        if self.label_smoothing:
            uniform = self._weighted(self._decay(nll)).mean(1)
            counted = 1 if soft else target != self.ignore_index
            losses = torch.lerp(losses, uniform * counted, self.label_smoothing)
        if self.reduction == "none":
            return losses
        return losses.sum() / weights.sum() if self.reduction == "mean" else losses.sum()

    def cross_entropy(self, input: Tensor, target: Tensor) -> Tensor:
        """The loss at β = 1, which can be compared between epochs."""
        return super().forward(input.float(), target)

    def _hard(self, nll: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        target = target.long()
        counted = target != self.ignore_index
        weights = counted if self.weight is None else self.weight[target * counted] * counted
        picked = -functional.nll_loss(nll, target, ignore_index=self.ignore_index, reduction="none")
        return self._decay(picked) * weights, weights

    def _soft(self, nll: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        if target.shape != nll.shape:
            raise InputError(
                f"Soft targets must have the logits' shape {tuple(nll.shape)}, not "
                f"{tuple(target.shape)}. Class indices must be integers."
            )
        losses = (self._weighted(self._decay(nll)) * target).sum(1)
        return losses, torch.ones_like(losses)

    def _weighted(self, losses: Tensor) -> Tensor:
        if self.weight is None:
            return losses
        return losses * self.weight.view(-1, *[1] * (losses.ndim - 2))

    def _decay(self, nll: Tensor) -> Tensor:
        """ln(1 + (1 − p) / (β·p)), from −ln p."""
        # The linear part is what the cap removes, so the two slopes sum to 1 at the joint,
        # whichever gradient PyTorch gives `clamp` there.
        capped = nll.clamp(max=_LINEAR_FROM)
        return (capped.expm1() / self._beta.to(nll.dtype)).log1p() + (nll - capped)


def mean_gradient(beta: float) -> float:
    """G(β): the size of the true logit's gradient, averaged over p from 0 to 1."""
    excess = beta - 1
    if abs(excess) < 1e-4:  # the closed form is 0 / 0 at 1; the series is good to 1e-9 here
        return 0.5 - excess / 6
    return (beta * math.log(beta) - excess) / excess**2
