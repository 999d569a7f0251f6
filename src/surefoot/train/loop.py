"""Surefoot's own training loop, for any recipe."""

import math
import os
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from surefoot import metrics, progress
from surefoot.errors import InputError, choose
from surefoot.scores import Scores
from surefoot.train.augment import crop_and_flip
from surefoot.train.checkpoint import Checkpoint
from surefoot.train.controller import PERIOD, PIDController
from surefoot.train.dataset import Dataset
from surefoot.train.device import autocast, choose_device
from surefoot.train.gradient_decay import GradientDecayLoss
from surefoot.train.losses import LOSSES, apply_loss
from surefoot.train.network import Network
from surefoot.train.pid import Gains
from surefoot.train.recipe import Recipe
from surefoot.train.results import Epoch

EPOCH_KEYS = ("beta", "loss", "accuracy", "confidence", "ece")  # as a checkpoint stores them
GRADIENT_NORM = 3.0  # as in the paper
# A forward pass costs about a quarter of a training step, so this keeps validation near 5%.
VALIDATED_SHARE = 0.2
MIN_VALIDATED = 200  # in an epoch: with fewer, the gap is mostly noise
# Fewer validation images get gentler gains, since chasing their noise costs accuracy.
FULL_GAIN_VALIDATION = 300


@dataclass(frozen=True)
class _Interval:
    """Training batches, and the validation rows that are looked at after them."""

    batches: list[np.ndarray]
    validation: np.ndarray


class Training:
    """One run. It validates a little every few dozen steps, so that the controller acts in time.

    Attributes:
        network: The network, on its device.
        history: The epochs done so far.
    """

    def __init__(self, dataset: Dataset, recipe: Recipe, *, device: str = "auto") -> None:
        self.dataset, self.rows = dataset, dataset.train[: recipe.train_images]
        self.recipe = recipe = recipe.completed(len(self.rows))
        assert recipe.epochs and recipe.batch_size
        self._epochs = recipe.epochs
        self.device = choose_device(device)
        self.history: list[Epoch] = []
        # Batch normalisation needs two images.
        self._steps = min(math.ceil(len(self.rows) / recipe.batch_size), len(self.rows) // 2)

        build_loss = choose(LOSSES, recipe.loss, "loss")
        torch.manual_seed(recipe.seed)
        self.network = Network.untrained(recipe, dataset.preprocessing, len(dataset.classes))
        self.network.to(self.device)
        self.loss = build_loss(self.network.body.width, len(dataset.classes)).to(self.device)
        self.optimizer = _optimizer(self.network, recipe)
        self.scheduler = _scheduler(self.optimizer, recipe, self._steps * recipe.epochs)
        self.controller = None
        if isinstance(self.loss, GradientDecayLoss):
            self.loss.beta = recipe.beta
            if recipe.loss == "pid":
                self.controller = PIDController(
                    self.loss,
                    self.optimizer,
                    gains=Gains(*recipe.gains).times(
                        min(1, len(dataset.validation) / FULL_GAIN_VALIDATION)
                    ),
                    compensate=recipe.compensate,
                    supply_decay=recipe.supply_decay,
                )
            elif recipe.loss == "pid-published":
                self.controller = PIDController.as_published(self.loss, self.optimizer)

    def run(self, checkpoint: str | os.PathLike[str] | None = None) -> None:
        """Train to the end. With a `checkpoint` file, save after each epoch and resume from it."""
        state = Checkpoint(
            checkpoint,
            self.recipe.to_settings() | {"data": self.dataset.digest},
            network=self.network,
            loss=self.loss,
            optimizer=self.optimizer,
            scheduler=self.scheduler,
            controller=self.controller,
        )
        stored = state.restore().get("history", [])
        self.history = [Epoch(*(epoch[key] for key in EPOCH_KEYS)) for epoch in stored]
        done, epochs = len(self.history), self._epochs
        title = f"Training, after epoch {done}" if done else "Training"
        with progress.task(title, (epochs - done) * len(self.rows)) as advance:
            while len(self.history) < epochs:
                self.train_epoch(advance)
                rows = map(astuple, self.history)
                state.save(history=[dict(zip(EPOCH_KEYS, row, strict=True)) for row in rows])

    def scores(self, rows: np.ndarray) -> Scores:
        """The network's scores, in float32, on these rows of the data set."""
        logits = self.network.logits(self.dataset.pixels, rows)
        return Scores.from_logits(logits.numpy(), self.dataset.classes)

    def train_epoch(self, advance: progress.Advance) -> None:
        """Train for one more epoch, and add it to `history`."""
        intervals, losses, logits = self._intervals(), [], []
        for interval in intervals:
            self.network.train()
            for rows in interval.batches:
                losses.append(self._step(rows))
                advance(len(rows))
            logits.append(self.validate(interval.validation))
        seen = Scores.from_logits(torch.cat(logits).numpy())
        labels = self.dataset.labels[np.concatenate([s.validation for s in intervals])]
        self.history.append(
            Epoch(
                beta=getattr(self.loss, "beta", None),
                loss=torch.stack(losses).mean().item(),
                accuracy=metrics.accuracy(seen, labels),
                confidence=float(seen.confidence.mean()),
                ece=metrics.ece(seen, labels),
            )
        )

    def validate(self, rows: np.ndarray) -> Tensor:
        """Logits of these validation rows, which the controller, if any, acts on."""
        with autocast(self.device):
            logits = self.network.logits(self.dataset.pixels, rows)
        if not logits.isfinite().all():
            raise InputError(
                f"Training diverged in epoch {len(self.history) + 1}. Lower the learning rate."
            )
        if self.controller:
            self.controller.update(logits, self.dataset.labels[rows])
        return logits

    def _intervals(self) -> list[_Interval]:
        batches = np.array_split(self.rows[torch.randperm(len(self.rows)).numpy()], self._steps)
        held = self.dataset.validation
        if self.recipe.loss == "pid-published":  # which looks at all of them, once an epoch
            return [_Interval(batches, held)]
        count = min(len(held), max(round(VALIDATED_SHARE * len(self.rows)), MIN_VALIDATED))
        # Each epoch takes up the validation images where the last one stopped.
        validation = np.roll(held, -count * len(self.history))[:count]
        parts = min(math.ceil(self._steps / PERIOD), count)
        runs = np.array_split(np.arange(self._steps), parts)
        return [
            _Interval([batches[step] for step in steps], rows)
            for steps, rows in zip(runs, np.array_split(validation, parts), strict=True)
        ]

    def _step(self, rows: np.ndarray) -> Tensor:
        images = self.network.batch(self.dataset.pixels[rows])
        labels = torch.from_numpy(self.dataset.labels[rows]).to(self.device)
        if (augment := self.recipe.augment) != "none":
            padding = min(images.shape[2:]) // 8 if "crop" in augment else 0
            images = crop_and_flip(images, padding=padding, flip="flip" in augment)
        with autocast(self.device):
            logits, features = self.network(images)
        loss = apply_loss(self.loss, logits.float(), labels, features)
        self.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), GRADIENT_NORM)
        self.optimizer.step()
        self.scheduler.step()
        return loss.detach()


def _optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    options: Any = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay, "fused": True}
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(network.parameters(), momentum=0.9, **options)
    adam = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
    return adam(network.parameters(), **options)


def _scheduler(
    optimizer: torch.optim.Optimizer, recipe: Recipe, steps: int
) -> torch.optim.lr_scheduler.LRScheduler:
    if recipe.schedule == "cosine":
        return torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    return torch.optim.lr_scheduler.MultiStepLR(optimizer, [steps // 2, steps * 3 // 4])
