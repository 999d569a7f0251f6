"""Loading a checkpoint's model and preprocessing through `transformers`."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from surefoot.encode.checkpoint import LANGUAGE_MODEL_TYPES, Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.errors import InputError


def load_model(checkpoint: Checkpoint, model_types: Sequence[str] = LANGUAGE_MODEL_TYPES) -> Any:
    """The checkpoint's frozen float32 model, which must be one of `model_types`."""
    checkpoint.check_type(model_types)
    model, report = load_with(
        transformers.AutoModel, checkpoint, dtype=torch.float32, output_loading_info=True
    )
    if report["missing_keys"]:
        raise InputError(f"{checkpoint.name} lacks weights such as {min(report['missing_keys'])}.")
    return model.eval().requires_grad_(False)


def load_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    """What the image processor of any checkpoint does, with the defaults of its own class."""
    checkpoint.processor_settings()  # fetches the file
    return Preprocessing.from_processor(load_with(AutoImageProcessor, checkpoint).to_dict())


def load_with(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """`loader.from_pretrained`, with any failure as one line."""
    # Its warnings and bars concern model authors, and would break up our own progress.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Given a hub name, it asks the hub about files that the checkpoint may not even have.
    checkpoint.weight_files()
    folder = checkpoint.file("config.json").parent
    with checkpoint.reading():
        return loader.from_pretrained(folder, trust_remote_code=False, **options)
