"""A tower on PyTorch: on CUDA, on Apple's MPS, or on the CPU if it has no graph."""

import numpy as np
import torch

from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower


def normalise(pixels: torch.Tensor, preprocessing: Preprocessing) -> torch.Tensor:
    """From uint8 (batch, height, width, 3) to the float32 (batch, 3, height, width) of a module."""
    mean, std = (
        torch.tensor(v, device=pixels.device) for v in (preprocessing.mean, preprocessing.std)
    )
    return ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)


def accelerator() -> str | None:
    """The name of a usable GPU device."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


class TorchEngine:
    """Runs batches of images."""

    def __init__(self, tower: Tower, device: str, *, half: bool) -> None:
        self._device, self._half = device, half
        self._preprocessing = tower.preprocessing()
        self._module = tower.module().eval().to(device)

    def run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Views of uint8 images of shape (batch, height, width, 3)."""
        # Autocast keeps norms and the residual sum in float32, where float16 could overflow.
        with torch.inference_mode(), torch.autocast(self._device, torch.half, enabled=self._half):
            # The bytes travel, since they are a quarter the size of the floats.
            batch = normalise(torch.from_numpy(pixels).to(self._device), self._preprocessing)
            return {view: rows.float().cpu().numpy() for view, rows in self._module(batch).items()}
