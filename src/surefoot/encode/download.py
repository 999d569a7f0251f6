"""Fetching all that later runs need, for a machine that is about to go offline."""

from collections.abc import Iterator
from dataclasses import dataclass

from surefoot._utils.part import Part
from surefoot.encode.checkpoint import LANGUAGE_MODEL_TYPES, Checkpoint
from surefoot.encode.tokenizer import Tokenizer
from surefoot.encode.weights import Weights


@dataclass(frozen=True)
class Download:
    """A checkpoint whose files are all on this machine."""

    name: str
    revision: str
    folder: str
    megabytes: int


def download(checkpoint: Checkpoint) -> Download:
    """Fetch what is missing of a checkpoint, and open each file to see that it is whole."""
    model_type = checkpoint.settings("config.json").get("model_type")
    if model_type != "dinov2":  # Surefoot has its own preprocessing for that
        checkpoint.processor_settings()
    if model_type in LANGUAGE_MODEL_TYPES:
        Tokenizer(checkpoint)
    Weights(checkpoint)
    files = checkpoint.weight_files()
    megabytes = round(sum(file.stat().st_size for file in files) / 1e6)
    return Download(checkpoint.name, checkpoint.revision, str(files[0].parent), megabytes)


def hub_checkpoints(model: Part) -> Iterator[Checkpoint]:
    """The checkpoints that a saved model names, at the revisions that it was fitted with."""
    if model.kind == "hub":
        yield Checkpoint(model.settings["name"], model.settings["revision"])
    for part in model.parts.values():
        yield from hub_checkpoints(part)
