"""From a task to learned prompts: loads the checkpoint, and runs or resumes the loop."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from surefoot._utils.rows import unit
from surefoot.adapt.task import Task
from surefoot.encode import pretrained
from surefoot.encode.cache import cache_folder, fingerprint
from surefoot.encode.pictures import Source, identify
from surefoot.encode.text import TextSide
from surefoot.encode.torch_engine import normalise
from surefoot.encode.tower import weights_digest
from surefoot.encode.towers import ClipImageTower
from surefoot.train.device import choose_device
from surefoot.train.prompts import tuner_class
from surefoot.train.prompts.encoders import ImageEncoder, load_text_encoder
from surefoot.train.prompts.loop import TrainingSet, train
from surefoot.train.prompts.tuner import Backbone

# Raise this when a change to a tuner or to the loop means that older runs must not be resumed.
TRAINING_VERSION = 1


def learn(
    method: str,
    task: Task,
    sources: Sequence[Source],
    text: TextSide,
    *,
    steps: int | None = None,
    exact: bool = False,
) -> dict[str, np.ndarray]:
    """Tune on the classes that have examples. The same call again resumes, or returns at once.

    Args:
        sources: The examples' images.
        exact: Train in float32, even where bfloat16 is faster.
    """
    kind, device = tuner_class(method), choose_device()
    schedule = replace(kind.schedule, steps=steps or kind.schedule.steps)
    taught, labels = np.unique(task.labels, return_inverse=True)
    names = [task.classes[column] for column in taught]
    others = [TextSide(text.checkpoint, extra).embed(names) for extra in kind.extra_templates]
    arrays = {
        "labels": labels,
        "images": unit(task.examples["embedding"]),
        "text": unit(sum(others, task.text[taught])),
    }
    pictures = identify(sources) if kind.reads_pixels else []
    preprocessing = ClipImageTower(text.checkpoint).preprocessing()

    def pixels(rows: list[int]) -> torch.Tensor:
        images = [preprocessing.pixels(pictures[row].load(None)) for row in rows]
        return normalise(torch.from_numpy(np.stack(images)).to(device), preprocessing)

    images, frozen = (torch.from_numpy(arrays[key]).to(device) for key in ("images", "text"))
    examples = TrainingSet(names, torch.from_numpy(labels), images, frozen, pixels)
    encoder = load_text_encoder(text, exact=exact)
    backbone = Backbone(
        encoder,
        lambda: ImageEncoder(pretrained.load_model(text.checkpoint), encoder.dtype).to(device),
        task.logit_scale,
    )
    run = [TRAINING_VERSION, method, text.checkpoint.revision, text.template, names]
    run += [asdict(schedule), str(encoder.dtype), weights_digest(arrays)]
    resume = cache_folder() / "training" / f"{method}-{fingerprint(run)}.safetensors"
    resume.parent.mkdir(exist_ok=True)
    with torch.random.fork_rng([]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        tuner = kind(backbone).to(device)
        for name in task.classes:  # a name that is too long must not wait for the training
            backbone.text.layout(name, tuner.contexts.shape[1], 0)
        train(tuner, examples, schedule, resume=resume)
    return {name: tensor.detach().cpu().numpy() for name, tensor in tuner.learned().items()}
