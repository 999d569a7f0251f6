"""The losses that gradient decay is compared with, and the table of all of them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from surefoot.train.gradient_decay import GradientDecayLoss

COSINE_SCALE = 30.0  # the low end of what is used for faces, which have far more classes


class FocalLoss(nn.Module):
    """Cross-entropy times (1 − p)^γ, where p is the true class's probability."""

    def __init__(self, *, gamma: float = 3.0) -> None:
        super().__init__()
        self.gamma = gamma

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        nll = functional.cross_entropy(logits.float(), labels, reduction="none")
        # Kept above 0, where a power under 1 has an infinite slope.
        miss = (-torch.expm1(-nll)).clamp(min=torch.finfo(nll.dtype).tiny)
        return (miss**self.gamma * nll).mean()


class DCALoss(nn.Module):
    """Cross-entropy plus `strength` times the batch's gap between confidence and accuracy."""

    def __init__(self, *, strength: float = 10.0) -> None:
        super().__init__()
        self.strength = strength

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        confidence, predictions = logits.float().softmax(1).max(1)
        gap = confidence.mean() - (predictions == labels).float().mean()
        return functional.cross_entropy(logits.float(), labels) + self.strength * gap.abs()


class CosineHead(nn.Linear):
    """A last layer whose logits are scaled cosines between features and class weights."""

    def __init__(self, width: int, n_classes: int) -> None:
        super().__init__(width, n_classes, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return COSINE_SCALE * functional.normalize(input) @ functional.normalize(self.weight).T


class CosFaceLoss(nn.Module):
    """Cross-entropy on the logits of a `CosineHead`, with the true cosine lowered by `margin`."""

    def __init__(self, *, margin: float = 0.35) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        handicap = COSINE_SCALE * self.margin * functional.one_hot(labels, logits.shape[1])
        return functional.cross_entropy(logits.float() - handicap, labels)


class CenterLoss(nn.Module):
    """Cross-entropy plus (strength / 2)·‖features − class centre‖².

    In training mode each call moves the centres towards the batch's features by `rate`.
    """

    centres: Tensor

    def __init__(
        self, width: int, n_classes: int, *, strength: float = 0.003, rate: float = 0.5
    ) -> None:
        super().__init__()
        self.strength, self.rate = strength, rate
        self.register_buffer("centres", torch.zeros(n_classes, width))

    def forward(self, logits: Tensor, labels: Tensor, features: Tensor) -> Tensor:
        offsets = features.float() - self.centres[labels]
        if self.training:
            counts = torch.bincount(labels)[labels, None]
            self.centres.index_add_(0, labels, self.rate * offsets.detach() / (1 + counts))
        spread = offsets.square().sum(1).mean()
        return functional.cross_entropy(logits.float(), labels) + self.strength / 2 * spread


# Each is built from the width of the features and the number of classes.
LOSSES: dict[str, Callable[[int, int], nn.Module]] = {
    "pid": lambda *_: GradientDecayLoss(),
    "pid-published": lambda *_: GradientDecayLoss(),
    "gradient-decay": lambda *_: GradientDecayLoss(),
    "cross-entropy": lambda *_: nn.CrossEntropyLoss(),
    "label-smoothing": lambda *_: nn.CrossEntropyLoss(label_smoothing=0.1),
    "focal": lambda *_: FocalLoss(),
    "cosface": lambda *_: CosFaceLoss(),
    "center": CenterLoss,
    "dca": lambda *_: DCALoss(),
}


def apply_loss(loss: nn.Module, logits: Tensor, labels: Tensor, features: Tensor) -> Tensor:
    """The value of any member of `LOSSES`."""
    return loss(logits, labels, features) if isinstance(loss, CenterLoss) else loss(logits, labels)
