"""Class names as text embeddings, through the cache."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from surefoot import progress
from surefoot._utils.part import Part
from surefoot._utils.rows import unit
from surefoot.encode import hardware
from surefoot.encode.cache import Cache, content_digest
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.layouts import Transformer
from surefoot.encode.tokenizer import Tokenizer
from surefoot.encode.weights import Weights
from surefoot.errors import InputError

DEFAULT_TEMPLATE = "a photo of a {}."


class TextSide:
    """A checkpoint's text tower with a prompt template."""

    kind: ClassVar[str] = "template"

    def __init__(self, checkpoint: Checkpoint, template: str = DEFAULT_TEMPLATE) -> None:
        check_template(template)
        self.checkpoint, self.template = checkpoint, template

    def prompt(self, name: str) -> str:
        """The sentence that stands for a class."""
        return self.template.replace("{}", name.replace("_", " "))

    def embed(self, classes: Sequence[str]) -> np.ndarray:
        """(C, width) unit embeddings. The tower runs only for prompts that are new."""
        prompts = [self.prompt(name) for name in classes]
        digests = [content_digest(prompt.encode(errors="surrogateescape")) for prompt in prompts]

        def work_out(missing: list[int]) -> Iterator[np.ndarray]:
            for vector in _embed(self.checkpoint, [prompts[i] for i in missing]):
                yield unit(vector[None])[0]

        identity = {"kind": "text", "revision": self.checkpoint.revision}
        return cached_vectors(identity, digests, work_out, "Encoding class names")

    def logit_scale(self) -> float:
        """What the checkpoint multiplies cosines by."""

        def read() -> float:
            self.checkpoint.check_type()
            with self.checkpoint.reading():
                return np.exp(Weights(self.checkpoint)["logit_scale"]).item()

        with Cache() as cache:
            return cache.remember(["logit scale", self.checkpoint.revision], read)

    def to_part(self) -> Part:
        """The stored form."""
        parts = {"checkpoint": self.checkpoint.to_part()}
        return Part(self.kind, {"template": self.template}, parts=parts)

    @classmethod
    def from_part(cls, part: Part, model_folder: Path) -> Self:
        """Rebuild what `to_part` stored in `model_folder`."""
        checkpoint = Checkpoint.from_part(part.parts["checkpoint"], model_folder)
        return cls(checkpoint, part.settings["template"])


def _embed(checkpoint: Checkpoint, prompts: Sequence[str]) -> Iterator[np.ndarray]:
    checkpoint.check_type()
    text, tokenizer = Transformer(checkpoint, "text"), Tokenizer(checkpoint)
    ids = [tokenizer.prompt(prompt) for prompt in prompts]
    if hardware.has_openvino() and text.is_known():
        from surefoot.encode import text_graph

        return text_graph.embed(text, ids, hardware.cores())
    from surefoot.encode import pretrained, torch_engine

    return torch_engine.embed_text(pretrained.load_model(checkpoint), ids)


def cached_vectors(
    identity: object,
    keys: Sequence[bytes],
    work_out: Callable[[list[int]], Iterator[np.ndarray]],
    description: str,
) -> np.ndarray:
    """A float32 row for each key. `work_out` gets the positions of those that the cache lacks."""
    with Cache() as cache:
        view = cache.view(identity)
        absent = cache.missing([view], keys)
        missing = {key: i for i, key in enumerate(keys) if key in absent}
        if missing:
            with progress.task(description, len(missing)) as advance:
                for key, vector in zip(missing, work_out(list(missing.values())), strict=True):
                    cache.put(key, {view: vector})
                    advance(1)
        return cache.get([view], keys, np.float32)[0]


def check_template(template: str) -> None:
    """Refuse a template that would give every class the same prompt."""
    if "{}" not in template:
        raise InputError(
            f"The template {template!r} has no {{}} for the class name. "
            f"Write it like {DEFAULT_TEMPLATE!r}."
        )
