"""Towers on PyTorch: on CUDA, on Apple's MPS, or on the CPU where OpenVINO cannot run them."""

import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower
from surefoot.errors import InputError


def normalise(pixels: torch.Tensor, preprocessing: Preprocessing) -> torch.Tensor:
    """From uint8 (batch, height, width, 3) to the float32 (batch, 3, height, width) of a module."""
    mean, std = (
        torch.tensor(v, device=pixels.device) for v in (preprocessing.mean, preprocessing.std)
    )
    return ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)


def embed_text(model: Any, prompts: Sequence[list[int]]) -> Iterator[np.ndarray]:
    """An embedding for each prompt's token ids."""
    projection = getattr(model, "text_projection", torch.nn.Identity())
    for ids in prompts:
        yield projection(model.text_model(input_ids=torch.tensor([ids])).pooler_output)[0].numpy()


class TorchEngine:
    """Runs batches of images, and halves them for good whenever the GPU's memory runs out."""

    def __init__(self, tower: Tower, device: str, *, half: bool) -> None:
        self._device, self._half = device, half
        self._preprocessing = tower.preprocessing()
        self._module = tower.module().eval()
        self._batch = sys.maxsize
        self._running = threading.Lock()

    def run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Views of uint8 images of shape (batch, height, width, 3)."""
        parts = []
        with self._running:
            while len(pixels):
                some = pixels[: self._batch]
                try:
                    parts.append(self._views(some))
                    pixels = pixels[len(some) :]
                except RuntimeError as error:
                    # CUDA has an error type for this, and MPS only these words.
                    if "out of memory" not in str(error):
                        raise
                    if len(some) == 1:
                        raise InputError(
                            "The GPU has too little free memory for one image. Close what else "
                            "uses it, or run on the CPU with --precision int8."
                        ) from error
                    self._batch = len(some) // 2
        return {view: np.concatenate([part[view] for part in parts]) for view in parts[0]}

    def _views(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        module = self._module.to(self._device)  # the weights too may find no room
        # Autocast keeps norms and the residual sum in float32, where float16 could overflow.
        with torch.inference_mode(), torch.autocast(self._device, torch.half, enabled=self._half):
            # The bytes travel, since they are a quarter the size of the floats.
            batch = normalise(torch.from_numpy(pixels).to(self._device), self._preprocessing)
            return {view: rows.float().cpu().numpy() for view, rows in module(batch).items()}
