"""A checkpoint's weights, each read only when it is asked for."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from safetensors import safe_open

from surefoot.encode.checkpoint import Checkpoint

Readers = dict[str, Callable[[], np.ndarray]]


class Weights:
    """Float32 arrays, by their names in the checkpoint's files."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._readers: Readers = {}
        for file in checkpoint.weight_files():
            with checkpoint.reading(file):
                self._readers |= _readers(file)

    def __contains__(self, name: str) -> bool:
        return name in self._readers

    def __getitem__(self, name: str) -> np.ndarray:
        return self._readers[name]().astype(np.float32, copy=False)


def _readers(file: Path) -> Readers:
    if file.suffix == ".safetensors":
        opened = safe_open(file, "numpy")
        names = opened.keys()
        if all(opened.get_slice(name).get_dtype() != "BF16" for name in names):
            return {name: partial(opened.get_tensor, name) for name in names}
    # NumPy has no bfloat16, and cannot read PyTorch's own format.
    import torch
    from safetensors.torch import load_file

    if file.suffix == ".safetensors":
        tensors = load_file(file)
    else:
        tensors = torch.load(file, "cpu", weights_only=True, mmap=zipfile.is_zipfile(file))
    return {name: partial(lambda t: t.float().numpy(), tensor) for name, tensor in tensors.items()}
