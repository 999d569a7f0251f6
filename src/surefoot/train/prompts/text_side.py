"""A tuned model's text side. PyTorch is imported only for what the cache lacks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from surefoot._utils.part import Part
from surefoot.encode.cache import content_digest
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.text import TextSide, cached_vectors
from surefoot.encode.tower import weights_digest

if TYPE_CHECKING:
    from surefoot.train.prompts.encoders import TextEncoder

NAMES_AT_ONCE = 16


class PromptedText(TextSide):
    """The text tower, with learned context in place of the words that open the template.

    Args:
        weights: "contexts", and any of "name_at" and "deep", as `TextEncoder` takes them. CoCoOp
            adds its network, and the "typical" image that it is given where there is no other.
        exact: Run in float32, even where bfloat16 is faster.
    """

    kind: ClassVar[str] = "prompts"

    def __init__(
        self,
        checkpoint: Checkpoint,
        template: str,
        weights: Mapping[str, np.ndarray],
        *,
        exact: bool,
    ) -> None:
        super().__init__(checkpoint, template)
        self.weights, self.exact = dict(weights), exact

    @property
    def depends_on_image(self) -> bool:
        """Whether a class has another embedding for each image."""
        return "narrow.weight" in self.weights

    def embed(self, classes: Sequence[str]) -> np.ndarray:
        """(C, width) tuned embeddings. The mean over ProDA's prompts is shorter than 1."""

        def compute(missing: list[int]) -> Iterator[np.ndarray]:
            return self._vectors([classes[i] for i in missing], self.weights.get("typical"))

        keys = [_key(name) for name in classes]
        return cached_vectors(self._identity("text"), keys, compute, "Encoding class names")

    def embed_frozen(self, classes: Sequence[str]) -> np.ndarray:
        """(C, width) unit embeddings under the plain template."""
        return super().embed(classes)

    def cosines(self, images: np.ndarray, classes: Sequence[str]) -> np.ndarray:
        """(N, C) for CoCoOp: each is a pass through the text tower, and so is cached."""
        count = len(classes)

        def compute(missing: list[int]) -> Iterator[np.ndarray]:
            for row, pairs in groupby(missing, lambda pair: pair // count):
                for vector in self._vectors([classes[pair % count] for pair in pairs], images[row]):
                    yield vector[None] @ images[row]

        digests = [content_digest(image.tobytes()) for image in images]
        keys = [digest + _key(name) for digest in digests for name in classes]
        found = cached_vectors(self._identity("cosine"), keys, compute, "Prompting for each image")
        return found.reshape(-1, count)

    def to_part(self) -> Part:
        part = super().to_part()
        return Part(self.kind, part.settings | {"exact": self.exact}, self.weights, part.parts)

    @classmethod
    def from_part(cls, part: Part, model_folder: Path) -> Self:
        plain = TextSide.from_part(part, model_folder)
        return cls(plain.checkpoint, plain.template, part.arrays, exact=part.settings["exact"])

    def _identity(self, what: str) -> dict[str, Any]:
        return {
            "kind": f"prompted {what}",
            "revision": self.checkpoint.revision,
            "template": self.template,
            "weights": weights_digest(self.weights),
            "exact": self.exact,
        }

    @cached_property
    def _encoder(self) -> "TextEncoder":
        from surefoot.train.prompts.encoders import load_text_encoder

        return load_text_encoder(self, exact=self.exact)

    def _vectors(self, names: list[str], image: np.ndarray | None) -> Iterator[np.ndarray]:
        weights, encoder = self.weights, self._encoder
        contexts = weights["contexts"]
        if self.depends_on_image:
            hidden = np.maximum(weights["narrow.weight"] @ image + weights["narrow.bias"], 0)
            contexts = contexts + (weights["widen.weight"] @ hidden + weights["widen.bias"])
        tensor = encoder.words.weight.new_tensor
        deep = tensor(weights["deep"]) if "deep" in weights else ()
        name_at = weights["name_at"].tolist() if "name_at" in weights else None
        step = max(NAMES_AT_ONCE // len(contexts), 1)
        for start in range(0, len(names), step):
            text = encoder(
                names[start : start + step], tensor(contexts), name_at=name_at, deep=deep
            )
            yield from text.mean(0).cpu().numpy()


def _key(name: str) -> bytes:
    return name.encode(errors="surrogateescape")
