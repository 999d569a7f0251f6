"""The SimCLR training run."""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surefoot import progress
from surefoot._utils.chunks import sampled_rows, threaded_map
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.pretrained import load_model
from surefoot.encode.towers import IMAGENET
from surefoot.errors import InputError
from surefoot.io.images.decoding import UnreadableImage, load_image
from surefoot.train import checkpoint as run_state
from surefoot.train.device import autocast, choose_device
from surefoot.train.simclr.augment import random_views
from surefoot.train.simclr.loss import contrastive_loss
from surefoot.train.warm_cosine import warm_cosine

RESNET_CHECKPOINT = "microsoft/resnet-18"
PROJECTOR_WIDTHS = (512, 128)  # SVL-Adapter's
WARM_UP_SHARE = 0.1  # spares the pretrained weights while the projector is still random
MAX_IMAGES = 30_000  # 1.5 GB of pixels at the default size; a larger pool is sampled
SECONDS_BETWEEN_SAVES = 60


@dataclass(frozen=True)
class Schedule:
    """How long and how hard to train. The default suits a laptop's CPU.

    Attributes:
        steps: Optimiser steps, so the time does not grow with the number of images.
        batch: Images a step, each seen in two views.
        image_size: The side of the square to which images are resized, in training and in use.
        learning_rate: AdamW's peak, after a linear warm-up and before a cosine decay.
        temperature: Of the contrastive loss.
    """

    steps: int = 1000
    batch: int = 64
    image_size: int = 128
    learning_rate: float = 3e-4
    temperature: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        # A batch needs a negative, and a ResNet shrinks its input 32 times.
        for name, least in (("steps", 1), ("batch", 2), ("image_size", 32)):
            if getattr(self, name) < least:
                raise InputError(f"SimCLR's {name} must be at least {least}.")
        if not (self.learning_rate > 0 and self.temperature > 0):
            raise InputError("SimCLR's learning_rate and temperature must be positive.")

    @property
    def view_size(self) -> int:
        """The mean crop spans 3/4 of a side, so views of this size show things at full scale."""
        return self.image_size * 3 // 4


def pretrain(
    paths: Sequence[str | os.PathLike[str]],
    *,
    checkpoint: str = RESNET_CHECKPOINT,
    schedule: Schedule | None = None,
    resume: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> dict[str, np.ndarray]:
    """Tune a `transformers` ResNet on images, and return the state of its `ResNetModel`.

    Args:
        paths: Image files. Unreadable ones are passed over.
        resume: A file that takes the run's state once a minute. If it exists, the run goes on
            from it to the same weights as an unbroken run; a finished run returns at once.
        device: "auto" takes a GPU when there is one.
    """
    schedule = schedule or Schedule()
    target = choose_device(device)
    source = Checkpoint.resolve(checkpoint)
    images = _read_images(paths, schedule)
    settings = asdict(schedule) | {
        "checkpoint": source.revision,
        "digest of the images": hashlib.sha256(images.data).hexdigest(),
    }
    with torch.random.fork_rng(), torch.enable_grad():
        torch.manual_seed(schedule.seed)
        network = _Network(load_model(source, ["resnet"])).train().requires_grad_().to(target)
        optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        state = run_state.Checkpoint(resume, settings, network=network, optimizer=optimizer)
        _train(network, optimizer, torch.from_numpy(images), schedule, state)
    weights = network.backbone.state_dict()
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in weights.items()}


class _Network(nn.Module):
    """The backbone and the projector, from pixels in [0, 1]."""

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        width = backbone.config.hidden_sizes[-1]
        hidden, final = PROJECTOR_WIDTHS
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.projector = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, final)
        )
        self.register_buffer("mean", torch.tensor(IMAGENET.mean)[:, None, None])
        self.register_buffer("std", torch.tensor(IMAGENET.std)[:, None, None])

    def forward(self, views: Tensor) -> Tensor:
        pixels = ((views - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        with autocast(pixels.device):
            features = self.backbone(pixel_values=pixels).pooler_output
        return self.projector(features.flatten(1).float())


def _train(
    network: _Network,
    optimizer: torch.optim.Optimizer,
    images: Tensor,
    schedule: Schedule,
    state: run_state.Checkpoint,
) -> None:
    first = state.restore().get("step", 0)
    saved_at = time.monotonic()
    with progress.task("SimCLR steps", schedule.steps - first) as advance:
        for step in range(first, schedule.steps):
            chosen = images[torch.randperm(len(images))[: schedule.batch]].to(network.mean.device)
            pairs = (chosen.permute(0, 3, 1, 2) / 255).repeat(2, 1, 1, 1)
            projections = network(random_views(pairs, schedule.view_size))
            optimizer.zero_grad()
            contrastive_loss(projections, schedule.temperature).backward()
            share = warm_cosine(step, schedule.steps, warm_up=WARM_UP_SHARE)
            optimizer.param_groups[0]["lr"] = share * schedule.learning_rate
            optimizer.step()
            if step + 1 == schedule.steps or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                state.save(step=step + 1)
                saved_at = time.monotonic()
            advance(1)


def _read_images(paths: Sequence[str | os.PathLike[str]], schedule: Schedule) -> np.ndarray:
    """Decode each image once, into one uint8 array of shape (images, side, side, 3)."""
    side = schedule.image_size
    resize = Preprocessing((side, side), IMAGENET.mean, IMAGENET.std)
    limit = min(MAX_IMAGES, schedule.steps * schedule.batch)
    chosen = sampled_rows(len(paths), limit, schedule.seed)
    with progress.task("Reading images for SimCLR", len(chosen)) as advance:

        def read(index: int) -> np.ndarray | None:
            advance(1)
            try:
                return resize.pixels(load_image(paths[index], min_side=side))
            except UnreadableImage:
                return None

        images = [pixels for pixels in threaded_map(read, chosen.tolist()) if pixels is not None]
    if len(images) < 2:
        raise InputError(f"SimCLR needs at least two readable images, and found {len(images)}.")
    return np.stack(images)
