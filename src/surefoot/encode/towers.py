"""The pretrained image encoders."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar

from surefoot.encode.cache import Cache
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower

if TYPE_CHECKING:
    import torch

    from surefoot.encode.graph import Graph

IMAGENET = Preprocessing((224, 224), mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
LAYER_VIEWS = ("early", "middle", "late")


def layer_depths(layers: int) -> dict[str, int]:
    """How many layers lie before each pooled view: a quarter, a half and three quarters."""
    return {view: max(layers * (i + 1) // 4, 1) for i, view in enumerate(LAYER_VIEWS)}


def layers_needed(layers: int, views: Sequence[str]) -> int:
    """How many layers give these views."""
    return max(layer_depths(layers).get(view, layers) for view in views)


def _imagenet(settings: dict[str, Any]) -> Preprocessing:
    return IMAGENET.resized(settings.get("image_size", IMAGENET.size[0]))


class ClipImageTower(Tower):
    """The image side of a SigLIP or CLIP checkpoint."""

    kind = "vision-language"
    views: ClassVar[tuple[str, ...]] = ("embedding", *LAYER_VIEWS)
    has_graph = True
    checkpoint: Checkpoint

    def preprocessing(self) -> Preprocessing:
        def read() -> dict[str, Any]:
            from surefoot.encode import pretrained

            pretrained.check_type(self.checkpoint, pretrained.LANGUAGE_MODEL_TYPES)
            return asdict(pretrained.load_preprocessing(self.checkpoint))

        with Cache() as cache:
            settings = cache.remember(["preprocessing", self.checkpoint.revision], read)
        return Preprocessing.from_settings(settings)

    def model(self) -> Any:
        """The `transformers` model."""
        from surefoot.encode import pretrained

        return pretrained.load_model(self.checkpoint)

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import torch_views

        return torch_views.LanguageViews(self.model(), self.views)

    def write_graph(self, graph: "Graph") -> None:
        from surefoot.encode import vit_graph

        vit_graph.write_language_tower(graph, self.model(), self.views)


class DinoTower(Tower):
    """A frozen DINOv2. It sees the whole image, since a crop could lose the subject."""

    kind = "dinov2"
    views = ("ssl",)
    has_graph = True
    checkpoint: Checkpoint

    def preprocessing(self) -> Preprocessing:
        return _imagenet(self.settings)

    def describe(self) -> str:
        return self.kind + (f" at {self.settings['image_size']} pixels" if self.settings else "")

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import pretrained, torch_views

        return torch_views.DinoViews(pretrained.load_model(self.checkpoint, ["dinov2"]))

    def write_graph(self, graph: "Graph") -> None:
        from surefoot.encode import pretrained, vit_graph

        vit_graph.write_dino_tower(graph, pretrained.load_model(self.checkpoint, ["dinov2"]))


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
