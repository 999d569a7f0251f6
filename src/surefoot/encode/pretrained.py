"""Loading a checkpoint's model, tokenizer and preprocessing through `transformers`."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.errors import InputError

LANGUAGE_MODEL_TYPES = ("siglip", "clip")


def load_model(checkpoint: Checkpoint, model_types: Sequence[str] = LANGUAGE_MODEL_TYPES) -> Any:
    """The checkpoint's frozen float32 model, which must be one of `model_types`."""
    check_type(checkpoint, model_types)
    model, report = load_with(
        transformers.AutoModel, checkpoint, dtype=torch.float32, output_loading_info=True
    )
    if report["missing_keys"]:
        raise InputError(f"{checkpoint.name} lacks weights such as {min(report['missing_keys'])}.")
    return model.eval().requires_grad_(False)


def check_type(checkpoint: Checkpoint, model_types: Sequence[str]) -> None:
    """Refuse a checkpoint of another architecture before its weights are downloaded."""
    found = load_config(checkpoint).model_type
    if found not in model_types:
        wanted = " or ".join(model_types)
        raise InputError(f"{checkpoint.name} is a {found} model. Give a {wanted} checkpoint.")


def load_config(checkpoint: Checkpoint) -> Any:
    """The checkpoint's architecture."""
    return load_with(transformers.AutoConfig, checkpoint)


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """The checkpoint's tokenizer."""
    return load_with(transformers.AutoTokenizer, checkpoint)


def load_preprocessing(checkpoint: Checkpoint) -> Preprocessing:
    """What the checkpoint's own image processor does."""
    processor = load_with(AutoImageProcessor, checkpoint)
    size = dict(processor.size)
    resize_to = size.get("shortest_edge") or (size["height"], size["width"])
    if getattr(processor, "do_center_crop", False):
        crop = dict(processor.crop_size)
        final = (crop["height"], crop["width"])
    else:
        final = (resize_to, resize_to) if isinstance(resize_to, int) else resize_to
    scale = 255 * (processor.rescale_factor if processor.do_rescale else 1)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
    return Preprocessing(
        size=final,
        mean=tuple((torch.tensor(mean, dtype=torch.float64).expand(3) / scale).tolist()),
        std=tuple((torch.tensor(std, dtype=torch.float64).expand(3) / scale).tolist()),
        resize_to=None if resize_to == final else resize_to,
        resample=int(processor.resample),
    )


def load_with(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """`loader.from_pretrained`, with any failure as one line."""
    # Its warnings and bars concern model authors, and would break up our own progress.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(**checkpoint.location, trust_remote_code=False, **options)
    except Exception as error:  # missing, damaged or unreachable files each have their own type
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the checkpoint {checkpoint.name}: {cause}") from error
