"""Running a checkpoint's text tower."""

from collections.abc import Sequence
from typing import Any

import torch

from surefoot.errors import InputError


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
