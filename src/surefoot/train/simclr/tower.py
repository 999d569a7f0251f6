"""A SimCLR run as an encoder, trained once for each set of images."""

from collections.abc import Sequence
from dataclasses import asdict

from surefoot._utils.part import Part
from surefoot.encode.cache import cache_folder, fingerprint
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.pictures import identify
from surefoot.encode.towers import ResNetTower
from surefoot.io.store import parts
from surefoot.train.simclr.pretraining import RESNET_CHECKPOINT, Schedule, pretrain


def simclr_tower(
    paths: Sequence[str], schedule: Schedule, checkpoint: str = RESNET_CHECKPOINT
) -> ResNetTower:
    """The ResNet after SimCLR on these images. The cache keeps a run, finished or not.

    Only the images' content counts: not their names, their order, or copies among them.
    """
    resnet = Checkpoint.resolve(checkpoint)
    by_content = dict(sorted((p.digest.hex(), p.name) for p in identify(paths) if not p.failure))
    run = fingerprint([resnet.revision, asdict(schedule), list(by_content)])
    finished = cache_folder() / "training" / f"simclr-{run}.safetensors"
    if not finished.exists():
        state = finished.with_stem(f"{finished.stem}-unfinished")
        images = list(by_content.values())
        weights = pretrain(images, checkpoint=checkpoint, schedule=schedule, resume=state)
        parts.save_file(Part("simclr", arrays=weights), finished)
        state.unlink(missing_ok=True)
    weights = parts.load_file(finished).arrays
    return ResNetTower(resnet, weights=weights, settings={"image_size": schedule.image_size})
