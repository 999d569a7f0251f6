"""A SigLIP or CLIP image tower with fewer patches or layers, as models of format 1 may hold."""

from functools import cached_property
from typing import Any

import numpy as np

from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.towers import LAYER_VIEWS, ClipImageTower

COARSE = 5 / 7  # of each side, which halves the patches


class ShortenedTower(ClipImageTower):
    """Has the settings `coarse`, and `last`, which is the deepest view that it gives."""

    kind = "shortened-vision-language"

    @property
    def views(self) -> tuple[str, ...]:  # type: ignore[override]
        in_order = (*LAYER_VIEWS, "embedding")
        return in_order[: in_order.index(self.settings["last"]) + 1]

    def describe(self) -> str:
        depth = {"middle": " to half its depth", "late": " to three quarters of its depth"}
        size = f" at {self.preprocessing().size[0]} pixels" if self.settings["coarse"] else ""
        return ClipImageTower.kind + size + depth.get(self.settings["last"], "")

    def identity(self) -> dict[str, Any]:
        # Stopping early changes no view, and the cache tells sizes apart by their preprocessing.
        return ClipImageTower(self.checkpoint).identity()

    def preprocessing(self) -> Preprocessing:
        whole = super().preprocessing()
        if not self.settings["coarse"]:
            return whole
        return whole.resized(round(COARSE * (whole.size[0] // self._patch)) * self._patch)

    def model(self) -> Any:
        model = super().model()
        if self.settings["coarse"]:
            embeddings = model.vision_model.embeddings
            embeddings.position_ids = embeddings.position_ids[:, self._positions()]
            embeddings.image_size = self.preprocessing().size[0]
        return model

    def _positions(self) -> np.ndarray | None:
        if not self.settings["coarse"]:
            return None
        side = super().preprocessing().size[0] // self._patch
        # Some learned positions have a job of their own, which interpolation would blur.
        lines = np.linspace(0, side - 1, round(COARSE * side)).round().astype(int)
        class_tokens = int(self._transformer().model_type == "clip")
        return np.r_[:class_tokens, class_tokens + np.add.outer(lines * side, lines).ravel()]

    @cached_property
    def _patch(self) -> int:
        return self._transformer().config["patch_size"]
