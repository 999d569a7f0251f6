"""The tuners that leave the image tower alone, and so train on cached image features."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from surefoot.train.prompts import losses
from surefoot.train.prompts.tuner import Backbone, Batch, Schedule, Tuner

CONTEXT_TOKENS = 16
# Cached features cost nothing beside the text tower, so a step takes 16 of each of 16 classes.
TEXT_SCHEDULE = Schedule(steps=60, batch=256)


class CoOp(Tuner):
    """Context that starts at random (Zhou et al. 2022)."""

    schedule = TEXT_SCHEDULE

    def first_contexts(self) -> Tensor:
        return self.random_tokens(1, CONTEXT_TOKENS)


class KgCoOp(Tuner):
    """Context that keeps the embeddings near the frozen ones (Yao et al. 2023)."""

    schedule = TEXT_SCHEDULE
    DRIFT_WEIGHT = 8

    def loss(self, batch: Batch) -> Tensor:
        text = self.text(batch.names)
        fit = functional.cross_entropy(self.logits(batch.images, text), batch.labels)
        return fit + self.DRIFT_WEIGHT * losses.drift(text, batch.text)


class ProGrad(Tuner):
    """Steps that never oppose the zero-shot answers (Zhu et al. 2023)."""

    schedule = TEXT_SCHEDULE

    def first_contexts(self) -> Tensor:
        words = super().first_contexts()
        return functional.pad(words, (0, 0, max(CONTEXT_TOKENS - words.shape[1], 0), 0))

    def backward(self, batch: Batch) -> Tensor:
        logits = self.logits(batch.images, self.text(batch.names))
        zero_shot = self.logits(batch.images, batch.text).softmax(-1)
        loss = functional.cross_entropy(logits, batch.labels)
        (gradient,) = torch.autograd.grad(loss, self.contexts, retain_graph=True)
        (general,) = torch.autograd.grad(functional.cross_entropy(logits, zero_shot), self.contexts)
        self.contexts.grad = losses.without_conflict(gradient, general)
        return loss


class CoCoOp(Tuner):
    """Context that a small network shifts for each image (Zhou et al. 2022)."""

    # Each example costs a text pass for every class.
    schedule = Schedule(steps=50, batch=2, classes=8)
    NARROWING = 16

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        width = backbone.text.projection.out_features
        hidden = max(width // self.NARROWING, 8)  # a few units could all start dead
        self.narrow = nn.Linear(width, hidden)
        self.widen = nn.Linear(hidden, self.contexts.shape[-1])
        # Starting with no shift keeps the template's accuracy, which few steps could not regain.
        nn.init.zeros_(self.widen.weight)
        nn.init.zeros_(self.widen.bias)

    def loss(self, batch: Batch) -> Tensor:
        shifts = self.widen(self.narrow(batch.images).relu())
        text = self.backbone.text(batch.names, self.contexts + shifts[:, None])
        logits = self.backbone.logit_scale * torch.einsum("nd,nkd->nk", batch.images, text)
        return functional.cross_entropy(logits, batch.labels)


class ProDa(Tuner):
    """A collection of prompts, learned as a distribution (Lu et al. 2022)."""

    # Each drawn prompt costs a text pass for every class, and gets only an eighth of the steps.
    schedule = Schedule(steps=48, batch=256, rate=0.05, classes=8)
    NAME_AT = (0,) * 8 + (CONTEXT_TOKENS // 2,) * 8 + (CONTEXT_TOKENS,) * 16
    DRAWN = 4
    OVERLAP_WEIGHT = 0.1

    def first_contexts(self) -> Tensor:
        return self.random_tokens(len(self.NAME_AT), CONTEXT_TOKENS)

    def loss(self, batch: Batch) -> Tensor:
        drawn = torch.randperm(len(self.NAME_AT))[: self.DRAWN].tolist()
        name_at = [self.NAME_AT[prompt] for prompt in drawn]
        # The empty name gives each prompt's class-free embedding.
        text = self.backbone.text([*batch.names, ""], self.contexts[drawn], name_at=name_at)
        scale = self.backbone.logit_scale
        fit = losses.distribution_loss(batch.images, text[:, :-1], batch.labels, scale)
        return fit + self.OVERLAP_WEIGHT * losses.overlap(text[:, -1])

    def learned(self) -> dict[str, Tensor]:
        return {"contexts": self.contexts, "name_at": torch.tensor(self.NAME_AT)}
