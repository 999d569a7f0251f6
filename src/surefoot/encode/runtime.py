"""Which device, engine and precision the towers run in."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Protocol
from weakref import WeakValueDictionary

import numpy as np

from surefoot.encode import hardware
from surefoot.encode.cache import fingerprint
from surefoot.encode.tower import Tower
from surefoot.errors import InputError

CPU_PRECISIONS = ("int8", "mixed")
PRECISIONS = ("auto", *CPU_PRECISIONS, "fp16", "fp32")
# Raise this when a change to decoding or to an engine alters the features.
FEATURES_VERSION = 2


class Engine(Protocol):
    """A tower made ready to run, from any thread."""

    def run(self, pixels: np.ndarray, /) -> dict[str, np.ndarray]:
        """Views of uint8 images of shape (batch, height, width, 3)."""


# Encoders of one tower share its engine, for as long as any of them lives.
_engines: WeakValueDictionary[str, Engine] = WeakValueDictionary()
_loading: dict[str, threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True)
class Runtime:
    """A device, "cpu", "cuda" or "mps", and a precision other than "auto"."""

    device: str
    precision: str

    @classmethod
    def choose(cls, precision: str = "auto") -> "Runtime":
        """For "auto", the fastest that this machine has. int8 and mixed always mean the CPU."""
        if precision not in PRECISIONS:
            raise InputError(
                f"Unknown precision {precision!r}. Choose from: {', '.join(PRECISIONS)}."
            )
        device = "cpu" if precision in CPU_PRECISIONS else hardware.accelerator() or "cpu"
        if precision == "auto":
            precision = "fp16" if device != "cpu" else "int8" if hardware.has_int8() else "fp32"
        if precision == "fp16" and device == "cpu":
            raise InputError("fp16 needs a GPU, and none was found. Use --precision int8 or fp32.")
        return cls(device, precision)

    def on_graph(self, tower: Tower) -> bool:
        """Whether the tower runs on OpenVINO here. If not, a CPU runs it on PyTorch in float32."""
        return self.device == "cpu" and hardware.has_openvino() and tower.has_graph

    def identity(self, tower: Tower) -> dict[str, Any]:
        """All that a tower's features depend on, but for the image."""
        return {
            **tower.identity(),
            **tower.preprocessing().to_settings(),
            "engine": "openvino" if self.on_graph(tower) else f"torch-{self.device}",
            "precision": self.precision,
            "version": FEATURES_VERSION,
        }

    def engine(self, tower: Tower, streams: int) -> Engine:
        """The tower, loaded."""
        key = fingerprint([self.identity(tower), tower.views, streams])
        with _loading[key]:
            engine = _engines[key] = _engines.get(key) or self._load(tower, streams)
        return engine

    def _load(self, tower: Tower, streams: int) -> Engine:
        if self.on_graph(tower):
            from surefoot.encode.graph_engine import image_engine

            return image_engine(tower, self.precision, streams)
        from surefoot.encode.torch_engine import TorchEngine

        return TorchEngine(tower, self.device, half=self.precision == "fp16")
