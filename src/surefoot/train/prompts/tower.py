"""A tuned model's image side, for the tuners that prompt it."""

from typing import TYPE_CHECKING

from surefoot.encode.towers import ClipImageTower

if TYPE_CHECKING:
    import torch


class PromptedTower(ClipImageTower):
    """The image tower with `weights["visual"]`, of shape (layers, tokens, width), as prompts."""

    kind = "prompted-vision-language"
    views = ("embedding",)

    def module(self) -> "torch.nn.Module":
        from surefoot.train.prompts.encoders import PromptedViews

        return PromptedViews(self.model(), self.weights["visual"])
