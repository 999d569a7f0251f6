"""A SimCLR run as an encoder. PyTorch is imported only for what the cache lacks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from surefoot._utils.chunks import sampled_rows
from surefoot._utils.part import Part
from surefoot.encode.cache import cache_folder, fingerprint
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.pictures import Picture, Source, identify
from surefoot.encode.towers import ResNetTower
from surefoot.io.images.decoding import UnreadableImage
from surefoot.io.store import parts
from surefoot.train.simclr.schedule import RESNET_CHECKPOINT, Schedule

if TYPE_CHECKING:
    import torch

# Images with no side of this length gain nothing from more pixels, and train four times as fast.
TINY_SIDE = 64
SIZED_IMAGES = 32


class SimclrTower(ResNetTower):
    """Gives the view "simclr", which the default head reads beside DINOv2's."""

    kind = "simclr"
    views = ("simclr",)

    def module(self) -> "torch.nn.Module":
        from surefoot.train.simclr.pooling import PooledStages

        return PooledStages(super().module().get_submodule("model"))


def simclr_tower(
    sources: Sequence[Source],
    schedule: Schedule,
    checkpoint: str = RESNET_CHECKPOINT,
    *,
    kind: type[ResNetTower] = ResNetTower,
) -> ResNetTower:
    """The ResNet after SimCLR on these images. The cache keeps a run, finished or not.

    Only the images' content counts: not their names, their order, or copies among them.

    Args:
        kind: `ResNetTower` stands in for DINOv2, as SVL-Adapter reads it. `SimclrTower` joins it.
    """
    resnet = Checkpoint.resolve(checkpoint)
    by_content = {p.digest.hex(): p for p in identify(sources) if not p.failure}
    digests = sorted(by_content)
    pictures = [by_content[digest] for digest in digests]
    if schedule.image_size > TINY_SIDE and _are_tiny(pictures):
        schedule = replace(schedule, image_size=TINY_SIDE)
    run = fingerprint([resnet.revision, asdict(schedule), digests])
    finished = cache_folder() / "training" / f"simclr-{run}.safetensors"
    if not finished.exists():
        from surefoot.train.simclr.pretraining import pretrain

        state = finished.with_stem(f"{finished.stem}-unfinished")
        weights = pretrain(pictures, checkpoint=checkpoint, schedule=schedule, resume=state)
        parts.save_file(Part("simclr", arrays=weights), finished)
        state.unlink(missing_ok=True)
    weights = parts.load_file(finished).arrays
    return kind(resnet, weights=weights, settings={"image_size": schedule.image_size})


def _are_tiny(pictures: Sequence[Picture]) -> bool:
    for row in sampled_rows(len(pictures), SIZED_IMAGES):
        with suppress(UnreadableImage):
            if max(pictures[row].load(TINY_SIDE).size) >= TINY_SIDE:
                return False
    return True
