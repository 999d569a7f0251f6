"""Which device and precision the towers run in."""

import os
import platform
import sys
import threading
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

import numpy as np

from surefoot.encode.cache import Cache, fingerprint
from surefoot.encode.tower import Tower
from surefoot.errors import InputError

PRECISIONS = ("auto", "int8", "fp16", "fp32")
# Raise this when a change to decoding or to an engine alters the features.
FEATURES_VERSION = 1


class Engine(Protocol):
    """A tower made ready to run."""

    def run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Views of uint8 images of shape (batch, height, width, 3)."""


# Encoders of one tower share its engine, for as long as any of them lives.
_engines: WeakValueDictionary[str, Engine] = WeakValueDictionary()
_loading = threading.Lock()


@dataclass(frozen=True)
class Runtime:
    """A device, "cpu", "cuda" or "mps", and a precision other than "auto".

    Attributes:
        exports: Whether a CPU runs exported graphs, which a few images do not repay.
    """

    device: str
    precision: str
    exports: bool = True

    @classmethod
    def choose(cls, precision: str = "auto") -> "Runtime":
        """For "auto": half precision on a GPU, and otherwise int8. int8 always means the CPU."""
        if precision not in PRECISIONS:
            raise InputError(
                f"Unknown precision {precision!r}. Choose from: {', '.join(PRECISIONS)}."
            )
        device = "cpu" if precision == "int8" else _accelerator() or "cpu"
        if precision == "auto":
            precision = "int8" if device == "cpu" else "fp16"
        if precision == "fp16" and device == "cpu":
            raise InputError("fp16 needs a GPU, and none was found. Use --precision int8 or fp32.")
        return cls(device, precision)

    def on_graph(self, tower: Tower) -> bool:
        """Whether the tower runs on OpenVINO here."""
        return self.device == "cpu" and self.exports and tower.has_graph

    def identity(self, tower: Tower) -> dict[str, Any]:
        """All that a tower's features depend on, but for the image."""
        return {
            **tower.identity(),
            "engine": "openvino" if self.on_graph(tower) else f"torch-{self.device}",
            "precision": self.precision,
            "version": FEATURES_VERSION,
        }

    def engine(self, tower: Tower, streams: int) -> Engine:
        """The tower, loaded. One that has no graph runs in float32 on a CPU."""
        key = fingerprint(
            [self.identity(tower), tower.views, asdict(tower.preprocessing()), streams]
        )
        with _loading:
            engine = _engines[key] = _engines.get(key) or self._load(tower, streams)
        return engine

    def _load(self, tower: Tower, streams: int) -> Engine:
        if self.on_graph(tower):
            from surefoot.encode.graph_engine import GraphEngine

            return GraphEngine(
                tower, self.identity(tower), int8=self.precision == "int8", streams=streams
            )
        from surefoot.encode.torch_engine import TorchEngine

        return TorchEngine(tower, self.device, half=self.precision == "fp16")


@cache
def cores() -> int:
    """The physical cores that this process may use."""
    from joblib import cpu_count

    return cpu_count(only_physical_cores=True)


def _accelerator() -> str | None:
    """Ask PyTorch once for each set-up, since importing it takes longer than a cached run."""
    gpus = sorted(
        str(node) for name in ("nvidia*", "kfd", "dxg") for node in Path("/dev").glob(name)
    )
    if sys.platform == "linux" and not gpus:
        return None

    def ask() -> str | None:
        from surefoot.encode.torch_engine import accelerator

        return accelerator()

    setup = [platform.node(), sys.prefix, metadata.version("torch"), gpus]
    with Cache() as cache:
        return cache.remember(["accelerator", *setup, os.environ.get("CUDA_VISIBLE_DEVICES")], ask)
