"""What the tuners add to cross-entropy. Embeddings are of unit length throughout."""

import torch
from torch import Tensor
from torch.nn import functional


def drift(tuned: Tensor, frozen: Tensor) -> Tensor:
    """KgCoOp's penalty: one less the mean cosine between tuned and frozen rows."""
    return 1 - (tuned * frozen).sum(-1).mean()


def without_conflict(gradient: Tensor, general: Tensor) -> Tensor:
    """ProGrad's rule: `gradient`, less any part of it that opposes `general`."""
    opposed = (gradient * general).sum().clamp(max=0)
    return gradient - opposed / general.square().sum().clamp(min=torch.finfo().tiny) * general


def distribution_loss(images: Tensor, text: Tensor, labels: Tensor, scale: float) -> Tensor:
    """ProDA's bound on the expected cross-entropy, for `text` of (prompts, classes, width)."""
    mean = text.mean(0)
    deviations = text - mean
    # The square of δ_k − δ_y is expanded, so nothing of images × classes × width is formed.
    squares, weights = deviations.square().sum(0), images.square()
    own = weights @ squares.T
    cross = torch.einsum("jnd,jkd->nk", deviations[:, labels] * weights, deviations)
    variance = (own + own.gather(1, labels[:, None]) - 2 * cross) / (len(text) + 1)
    return functional.cross_entropy(scale * images @ mean.T + scale**2 * variance / 2, labels)


def overlap(embeddings: Tensor) -> Tensor:
    """The mean absolute cosine between distinct rows."""
    first, second = torch.triu_indices(len(embeddings), len(embeddings), 1)
    return (embeddings @ embeddings.T)[first, second].abs().mean()


def divergence(logits: Tensor, frozen_logits: Tensor) -> Tensor:
    """PromptSRC's KL(frozen ‖ tuned), as a mean over images and classes."""
    frozen = frozen_logits.log_softmax(-1)
    return (frozen.exp() * (frozen - logits.log_softmax(-1))).mean()
