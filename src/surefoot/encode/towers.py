"""The pretrained image encoders."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from surefoot.encode.cache import Cache
from surefoot.encode.checkpoint import LANGUAGE_MODEL_TYPES, Checkpoint
from surefoot.encode.layouts import Transformer
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower

if TYPE_CHECKING:
    import torch

    from surefoot.encode.graph import Graph

IMAGENET = Preprocessing((224, 224), mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
# Each is the mean token after this many quarters of the layers.
LAYER_VIEWS = {"early": 1, "middle": 2, "late": 3}


def _imagenet(settings: dict[str, Any]) -> Preprocessing:
    return IMAGENET.resized(settings.get("image_size", IMAGENET.size[0]))


class VitTower(Tower):
    """A vision transformer, which runs on OpenVINO if its layout is known.

    What it finds out about its checkpoint stays on the instance, so that Ray's workers get it
    and need no cache.
    """

    model_types: ClassVar[tuple[str, ...]]
    checkpoint: Checkpoint

    @cached_property
    def has_graph(self) -> bool:  # type: ignore[override]
        with Cache() as cache:
            key = ["known layout", self.checkpoint.revision, self.model_types]
            return cache.remember(key, lambda: self._transformer().is_known())

    def model(self) -> Any:
        """The `transformers` model."""
        from surefoot.encode import pretrained

        return pretrained.load_model(self.checkpoint, self.model_types)

    def to_graph(self, graph: "Graph") -> None:
        from surefoot.encode import vit_graph

        with self.checkpoint.reading():
            vit_graph.write(
                graph,
                self._transformer(),
                self.preprocessing(),
                self._depths(),
                positions=self._positions(),
                prompts=list(self.weights.get("visual", ())),  # a prompt tuner's
            )

    def _transformer(self) -> Transformer:
        self.checkpoint.check_type(self.model_types)
        return Transformer(self.checkpoint, "image")

    def _depths(self) -> dict[str, int | None]:
        """How many layers come before each view. None for the model's own pooled output."""
        layers = self._transformer().config["num_hidden_layers"]
        return {
            view: max(layers * LAYER_VIEWS[view] // 4, 1) if view in LAYER_VIEWS else None
            for view in self.views
        }

    def _positions(self) -> np.ndarray | None:
        """Which of the learned positions are used, if not all."""
        return None


class ClipImageTower(VitTower):
    """The image side of a SigLIP or CLIP checkpoint."""

    kind = "vision-language"
    views: ClassVar[tuple[str, ...]] = ("embedding", *LAYER_VIEWS)
    model_types = LANGUAGE_MODEL_TYPES

    def preprocessing(self) -> Preprocessing:
        return self._own_preprocessing

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import torch_views

        return torch_views.ClipViews(self.model(), self._depths())

    @cached_property
    def _own_preprocessing(self) -> Preprocessing:
        def read() -> dict[str, Any]:
            self.checkpoint.check_type(self.model_types)
            settings = self.checkpoint.processor_settings()
            with self.checkpoint.reading():
                return Preprocessing.from_processor(settings).to_settings()

        with Cache() as cache:
            settings = cache.remember(["preprocessing", self.checkpoint.revision], read)
        return Preprocessing.from_settings(settings)


class DinoTower(VitTower):
    """A frozen DINOv2. It sees the whole image, since a crop could lose the subject."""

    kind = "dinov2"
    views: ClassVar[tuple[str, ...]] = ("ssl",)
    model_types = ("dinov2",)

    def preprocessing(self) -> Preprocessing:
        return _imagenet(self.settings)

    def describe(self) -> str:
        size = f" at {self.settings['image_size']} pixels" if self.settings else ""
        return DinoTower.kind + size

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import torch_views

        return torch_views.DinoViews(self.model(), self._depths())


class LayeredDinoTower(DinoTower):
    """DINOv2 with its inner layers as further views, for where it runs without SigLIP."""

    kind = "dinov2-layers"
    views = ("ssl", *LAYER_VIEWS)


class ResNetTower(Tower):
    """A `transformers` ResNet, with the weights that SimCLR gave it and their `image_size`."""

    kind = "resnet"
    views = ("ssl",)
    checkpoint: Checkpoint

    def preprocessing(self) -> Preprocessing:
        return _imagenet(self.settings)

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import pretrained, torch_views

        return torch_views.ResNetViews(
            pretrained.load_model(self.checkpoint, ["resnet"]), self.weights
        )
