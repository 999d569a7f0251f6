"""What every image encoder is to the cache and the engines."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from surefoot._utils.part import Part
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing

if TYPE_CHECKING:
    import torch

    from surefoot.encode.graph import Graph


class Tower(ABC):
    """An image encoder: a pinned checkpoint, weights of its own, or both.

    Making one is cheap. Its weights are read only when an image is missing from the cache.
    """

    kind: ClassVar[str]
    views: ClassVar[tuple[str, ...]]
    # Whether `to_graph` works. A tower without it runs on PyTorch.
    has_graph: ClassVar[bool] = False

    def __init__(
        self,
        checkpoint: Checkpoint | None,
        *,
        weights: Mapping[str, np.ndarray] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.checkpoint = checkpoint
        self.weights = dict(weights or {})
        self.settings = dict(settings or {})

    @abstractmethod
    def preprocessing(self) -> Preprocessing:
        """How images are resized and normalised."""

    @abstractmethod
    def module(self) -> "torch.nn.Module":
        """A network from normalised (batch, 3, height, width) to {view: (batch, width)}."""

    def to_graph(self, graph: "Graph") -> None:
        """Write what `module` computes for one image as a graph."""
        raise NotImplementedError

    def describe(self) -> str:
        """What a summary calls it."""
        return self.kind

    def identity(self) -> dict[str, Any]:
        """All that the output depends on, but for the image and the engine."""
        return {
            "kind": self.kind,
            "revision": self.checkpoint and self.checkpoint.revision,
            "weights": weights_digest(self.weights),
            "settings": self.settings,
        }

    def to_part(self) -> Part:
        """The stored form."""
        parts = {"checkpoint": self.checkpoint.to_part()} if self.checkpoint else {}
        return Part(self.kind, self.settings, self.weights, parts)

    @classmethod
    def from_part(cls, part: Part, model_folder: Path) -> Self:
        """Rebuild what `to_part` stored in `model_folder`."""
        stored = part.parts.get("checkpoint")
        checkpoint = Checkpoint.from_part(stored, model_folder) if stored else None
        return cls(checkpoint, weights=part.arrays, settings=part.settings)


def weights_digest(weights: Mapping[str, np.ndarray]) -> str:
    """A digest of named arrays."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(f"{name} {weights[name].shape}".encode() + weights[name].tobytes())
    return digest.hexdigest()
