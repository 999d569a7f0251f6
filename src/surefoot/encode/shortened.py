"""A SigLIP or CLIP image tower made cheaper: by fewer patches, by fewer layers, or by both."""

from typing import Any, Self

import numpy as np

from surefoot.encode.cache import Cache
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.towers import LAYER_VIEWS, ClipImageTower

COARSE = 5 / 7  # of each side, which halves the patches


class ShortenedTower(ClipImageTower):
    """Has the settings `coarse`, and `last`, which is the deepest view that it gives."""

    kind = "shortened-vision-language"

    @classmethod
    def of(cls, whole: ClipImageTower, *, coarse: bool, last: str = "embedding") -> Self:
        """A shorter form of `whole`."""
        return cls(whole.checkpoint, settings={"coarse": coarse, "last": last})

    @property
    def views(self) -> tuple[str, ...]:  # type: ignore[override]
        in_order = (*LAYER_VIEWS, "embedding")
        return in_order[: in_order.index(self.settings["last"]) + 1]

    def describe(self) -> str:
        reach = {"middle": " to half its depth", "late": " to three quarters of its depth"}
        size = f" at {self.preprocessing().size[0]} pixels" if self.settings["coarse"] else ""
        return ClipImageTower.kind + size + reach.get(self.settings["last"], "")

    def identity(self) -> dict[str, Any]:
        # Stopping early changes no view, and the cache tells sizes apart by their preprocessing.
        return ClipImageTower(self.checkpoint).identity()

    def preprocessing(self) -> Preprocessing:
        whole = super().preprocessing()
        if not self.settings["coarse"]:
            return whole
        patch = self._patch_size()
        return whole.resized(_coarse(whole.size[0] // patch) * patch)

    def model(self) -> Any:
        import torch

        model = super().model()
        if self.settings["coarse"]:
            embeddings = model.vision_model.embeddings
            side = embeddings.image_size // embeddings.patch_size
            # Some learned positions have a job of their own, which interpolation would blur.
            lines = np.linspace(0, side - 1, _coarse(side)).round().astype(int)
            class_tokens = embeddings.num_positions - side**2
            cells = class_tokens + np.add.outer(lines * side, lines).ravel()
            embeddings.position_ids = torch.from_numpy(np.r_[:class_tokens, cells][None])
            embeddings.image_size = len(lines) * embeddings.patch_size
        return model

    def _patch_size(self) -> int:
        def read() -> int:
            from surefoot.encode.pretrained import load_config

            return load_config(self.checkpoint).vision_config.patch_size

        with Cache() as cache:
            return cache.remember(["patch size", self.checkpoint.revision], read)


def _coarse(patches: int) -> int:
    return round(COARSE * patches)
