"""The pretrained image encoders."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, ClassVar

from surefoot.encode.cache import Cache
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.tower import Tower

if TYPE_CHECKING:
    import torch

    from surefoot.encode.onnx_graph import Graph

IMAGENET = Preprocessing((224, 224), mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
LAYER_VIEWS = ("early", "middle", "late")


def layer_depths(layers: int) -> dict[str, int]:
    """How many layers lie before each pooled view: a quarter, a half and three quarters."""
    return {view: max(layers * (i + 1) // 4, 1) for i, view in enumerate(LAYER_VIEWS)}


class LanguageTower(Tower):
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
            settings = cache.fact(["preprocessing", self.checkpoint.revision], read)
        return Preprocessing.from_settings(settings)

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import pretrained, torch_views

        return torch_views.LanguageViews(pretrained.load_model(self.checkpoint))

    def write_graph(self, graph: "Graph") -> None:
        from surefoot.encode import onnx_vit, pretrained

        onnx_vit.write_language_tower(graph, pretrained.load_model(self.checkpoint))


class DinoTower(Tower):
    """A frozen DINOv2. It sees the whole image, since a crop could lose the subject."""

    kind = "dinov2"
    views = ("ssl",)
    has_graph = True
    checkpoint: Checkpoint

    def preprocessing(self) -> Preprocessing:
        return IMAGENET

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import pretrained, torch_views

        return torch_views.DinoViews(pretrained.load_model(self.checkpoint, ["dinov2"]))

    def write_graph(self, graph: "Graph") -> None:
        from surefoot.encode import onnx_vit, pretrained

        onnx_vit.write_dino_tower(graph, pretrained.load_model(self.checkpoint, ["dinov2"]))


class ResNetTower(Tower):
    """A `transformers` ResNet, with the weights that SimCLR gave it and their `image_size`."""

    kind = "resnet"
    views = ("ssl",)
    checkpoint: Checkpoint

    def preprocessing(self) -> Preprocessing:
        side = self.settings.get("image_size", IMAGENET.size[0])
        return replace(IMAGENET, size=(side, side))

    def module(self) -> "torch.nn.Module":
        from surefoot.encode import pretrained, torch_views

        return torch_views.ResNetViews(
            pretrained.load_model(self.checkpoint, ["resnet"]), self.weights
        )
