"""Running a checkpoint's text tower."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.pretrained import load_model, load_tokenizer
from surefoot.errors import InputError

BATCH = 16


def tokenize(tokenizer: Any, config: Any, prompts: Sequence[str]) -> torch.Tensor:
    """Token ids as the model saw them in training: in lower case, padded on the right.

    SigLIP reads its last position with no mask, so it is always padded to its whole context.
    CLIP attends only backwards, so padding cannot change its result.
    """
    context = config.text_config.max_position_embeddings
    rows = tokenizer([prompt.lower() for prompt in prompts], verbose=False)["input_ids"]
    for prompt, row in zip(prompts, rows, strict=True):
        if len(row) > context:
            raise InputError(
                f"The prompt {prompt[:300]!r} has {len(row)} tokens, but the model reads at most "
                f"{context}. Shorten the class name or the template."
            )
    length = context if config.model_type == "siglip" else max(map(len, rows))
    return torch.tensor([row + [tokenizer.pad_token_id] * (length - len(row)) for row in rows])


def embed_prompts(checkpoint: Checkpoint, prompts: Sequence[str]) -> Iterator[np.ndarray]:
    """A float32 unit embedding for each prompt."""
    model = load_model(checkpoint)
    projection = getattr(model, "text_projection", torch.nn.Identity())
    for ids in tokenize(load_tokenizer(checkpoint), model.config, prompts).split(BATCH):
        embeddings = projection(model.text_model(input_ids=ids).pooler_output)
        yield from torch.nn.functional.normalize(embeddings).numpy()
