"""The training loop of every prompt tuner."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from surefoot import progress
from surefoot.errors import InputError
from surefoot.train.checkpoint import Checkpoint
from surefoot.train.prompts.tuner import Batch, Schedule, Tuner
from surefoot.train.warm_cosine import warm_cosine

WARM_UP = 0.05  # of the steps; Adam's first estimates are too noisy for the full rate
SAVE_SECONDS = 10  # the most work that an interruption loses


@dataclass(frozen=True)
class TrainingSet:
    """What a tuner learns from. Every class has an example.

    Attributes:
        labels: (examples,) positions in `names`, on the CPU.
        images, text: Frozen unit embeddings of the examples and of `names`.
        pixels: Gives the normalised images of a list of examples.
    """

    names: Sequence[str]
    labels: Tensor
    images: Tensor
    text: Tensor
    pixels: Callable[[list[int]], Tensor]

    def draw(self, schedule: Schedule, *, with_pixels: bool) -> Batch:
        """Random classes with equal shares of the batch, so that a large one cannot dominate."""
        classes = torch.randperm(len(self.names))[: schedule.classes].tolist()
        rows, labels = [], []
        for label, chosen in enumerate(classes):
            members = (self.labels == chosen).nonzero()[:, 0]
            share = len(range(label, schedule.batch, len(classes)))
            rows += members[
                torch.randperm(max(share, len(members)))[:share] % len(members)
            ].tolist()
            labels += [label] * share
        return Batch(
            [self.names[chosen] for chosen in classes],
            torch.tensor(labels, device=self.images.device),
            self.images[rows],
            self.text[classes],
            self.pixels(rows) if with_pixels else None,
        )


def train(
    tuner: Tuner, examples: TrainingSet, schedule: Schedule, *, resume: Path | None = None
) -> list[float]:
    """Train under a cosine schedule, and return each step's loss.

    Args:
        resume: A file that keeps the run's state. A run that it shows finished returns at once.
    """
    optimizer = _optimizer(tuner, schedule)
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: warm_cosine(step, schedule.steps, warm_up=WARM_UP)
    )
    checkpoint = Checkpoint(
        resume, asdict(schedule), tuner=tuner, optimizer=optimizer, scheduler=scheduler
    )
    losses = checkpoint.restore().get("losses", [])
    saved = time.monotonic()
    with progress.task("Tuning prompts", schedule.steps) as advance:
        advance(len(losses))
        while len(losses) < schedule.steps:
            optimizer.zero_grad()
            batch = examples.draw(schedule, with_pixels=tuner.reads_pixels)
            losses.append(tuner.backward(batch).item())
            if not math.isfinite(losses[-1]):
                raise InputError("Prompt tuning overflowed. Try --precision fp32.")
            optimizer.step()
            scheduler.step()
            tuner.after_step(len(losses) / schedule.steps)
            if len(losses) == schedule.steps or time.monotonic() - saved >= SAVE_SECONDS:
                checkpoint.save(losses=losses)
                saved = time.monotonic()
            advance(1)
    tuner.finish()
    return losses


def _optimizer(tuner: Tuner, schedule: Schedule) -> torch.optim.Optimizer:
    rate = schedule.rate * tuner.backbone.text.words.weight.std().item()
    # Adam moves every weight alike, so a matrix's output would move by its number of inputs.
    inputs = {m.weight: m.in_features for m in tuner.modules() if isinstance(m, nn.Linear)}
    return torch.optim.Adam(
        [{"params": [p], "lr": rate / math.sqrt(inputs.get(p, 1))} for p in tuner.parameters()]
    )
