"""The SimCLR training run."""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from surefoot import progress
from surefoot._utils.chunks import sampled_rows, threaded_map
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.pictures import Picture, Source, identify
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.pretrained import load_model
from surefoot.encode.towers import IMAGENET
from surefoot.errors import InputError
from surefoot.io.images.decoding import UnreadableImage
from surefoot.train import checkpoint as run_state
from surefoot.train.device import autocast, choose_device
from surefoot.train.simclr.augment import random_views
from surefoot.train.simclr.loss import contrastive_loss
from surefoot.train.simclr.schedule import RESNET_CHECKPOINT, Schedule
from surefoot.train.warm_cosine import warm_cosine

PROJECTOR_WIDTHS = (512, 128)  # SVL-Adapter's
WARM_UP_SHARE = 0.1  # spares the pretrained weights while the projector is still random
MAX_IMAGES = 30_000  # 1.5 GB of pixels at the default size; a larger pool is sampled
SECONDS_BETWEEN_SAVES = 60


def pretrain(
    sources: Sequence[Source],
    *,
    checkpoint: str = RESNET_CHECKPOINT,
    schedule: Schedule | None = None,
    resume: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> dict[str, np.ndarray]:
    """Tune a `transformers` ResNet on images, and return the state of its `ResNetModel`.

    Args:
        sources: The images. Unreadable ones are passed over.
        resume: A file that takes the run's state once a minute. If it exists, the run goes on
            from it to the same weights as an unbroken run; a finished run returns at once.
        device: "auto" takes a GPU when there is one.
    """
    schedule = schedule or Schedule()
    target = choose_device(device)
    resnet = Checkpoint.resolve(checkpoint)
    images = _read_images(sources, schedule)
    settings = asdict(schedule) | {
        "checkpoint": resnet.revision,
        "digest of the images": hashlib.sha256(images.data).hexdigest(),
    }
    with torch.random.fork_rng(), torch.enable_grad():
        torch.manual_seed(schedule.seed)
        network = _Network(load_model(resnet, ["resnet"])).train().requires_grad_().to(target)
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


def _read_images(sources: Sequence[Source], schedule: Schedule) -> np.ndarray:
    """Decode each image once, into one uint8 array of shape (images, side, side, 3)."""
    side = schedule.image_size
    resize = Preprocessing((side, side), IMAGENET.mean, IMAGENET.std)
    limit = min(MAX_IMAGES, schedule.steps * schedule.batch)
    chosen = identify([sources[row] for row in sampled_rows(len(sources), limit, schedule.seed)])
    with progress.task("Reading images for SimCLR", len(chosen)) as advance:

        def read(picture: Picture) -> np.ndarray | None:
            advance(1)
            try:
                return resize.pixels(picture.load(side))
            except UnreadableImage:
                return None

        images = [pixels for pixels in threaded_map(read, chosen) if pixels is not None]
    if len(images) < 2:
        raise InputError(f"SimCLR needs at least two readable images, and found {len(images)}.")
    return np.stack(images)
