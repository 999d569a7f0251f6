"""Where each architecture keeps its layers, so that its weights can be read without PyTorch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.weights import Weights

ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "quick_gelu")


@dataclass(frozen=True)
class Layout:
    """The names in a checkpoint's weight files. Each `{}` is "weight" or "bias".

    Attributes:
        section: The part of config.json with the sizes, if it has parts.
        defaults: What `transformers` assumes where config.json is silent.
        stem: By role, the weights outside the layers.
        layers: What comes before a layer's number.
        layer: By role, the weights of one layer.
    """

    section: str | None
    defaults: Mapping[str, Any]
    stem: Mapping[str, str]
    layers: str
    layer: Mapping[str, str]


_CLIP_LAYER = {
    "attention_norm": "layer_norm1.{}",
    "query": "self_attn.q_proj.{}",
    "key": "self_attn.k_proj.{}",
    "value": "self_attn.v_proj.{}",
    "attention_out": "self_attn.out_proj.{}",
    "mlp_norm": "layer_norm2.{}",
    "mlp_in": "mlp.fc1.{}",
    "mlp_out": "mlp.fc2.{}",
}
_BASE = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}
_CLIP = _BASE | {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
_CLIP_TEXT_STEM = {
    "words": "text_model.embeddings.token_embedding.{}",
    "positions": "text_model.embeddings.position_embedding.{}",
    "final_norm": "text_model.final_layer_norm.{}",
}
_SIGLIP_IMAGE = Layout(
    "vision_config",
    _BASE | {"hidden_act": "gelu_pytorch_tanh", "patch_size": 16},
    {
        "patches": "vision_model.embeddings.patch_embedding.{}",
        "positions": "vision_model.embeddings.position_embedding.{}",
        "final_norm": "vision_model.post_layernorm.{}",
        "probe": "vision_model.head.probe",
        "pool_in": "vision_model.head.attention.in_proj_{}",
        "pool_out": "vision_model.head.attention.out_proj.{}",
        "mlp_norm": "vision_model.head.layernorm.{}",
        "mlp_in": "vision_model.head.mlp.fc1.{}",
        "mlp_out": "vision_model.head.mlp.fc2.{}",
    },
    "vision_model.encoder.layers",
    _CLIP_LAYER,
)
_SIGLIP_TEXT = Layout(
    "text_config",
    _BASE | {"hidden_act": "gelu_pytorch_tanh", "max_position_embeddings": 64},
    _CLIP_TEXT_STEM | {"projection": "text_model.head.{}"},
    "text_model.encoder.layers",
    _CLIP_LAYER,
)
LAYOUTS = {
    ("siglip", "image"): _SIGLIP_IMAGE,
    ("siglip", "text"): _SIGLIP_TEXT,
    ("clip", "image"): replace(
        _SIGLIP_IMAGE,
        defaults=_CLIP | {"patch_size": 32},
        stem={
            "patches": "vision_model.embeddings.patch_embedding.{}",
            "positions": "vision_model.embeddings.position_embedding.{}",
            "class_token": "vision_model.embeddings.class_embedding",
            "first_norm": "vision_model.pre_layrnorm.{}",
            "final_norm": "vision_model.post_layernorm.{}",
            "projection": "visual_projection.{}",
        },
    ),
    ("clip", "text"): replace(
        _SIGLIP_TEXT,
        defaults=_CLIP | {"num_attention_heads": 8, "max_position_embeddings": 77},
        stem=_CLIP_TEXT_STEM | {"projection": "text_projection.{}"},
    ),
    ("dinov2", "image"): Layout(
        None,
        _BASE | {"hidden_act": "gelu", "patch_size": 14},
        {
            "patches": "embeddings.patch_embeddings.projection.{}",
            "positions": "embeddings.position_embeddings",
            "class_token": "embeddings.cls_token",
            "final_norm": "layernorm.{}",
        },
        "encoder.layer",
        {
            "attention_norm": "norm1.{}",
            "query": "attention.attention.query.{}",
            "key": "attention.attention.key.{}",
            "value": "attention.attention.value.{}",
            "attention_out": "attention.output.dense.{}",
            "attention_gain": "layer_scale1.lambda1",
            "mlp_norm": "norm2.{}",
            "mlp_in": "mlp.fc1.{}",
            "mlp_out": "mlp.fc2.{}",
            "mlp_gain": "layer_scale2.lambda1",
        },
    ),
}


@dataclass(frozen=True)
class Block:
    """The weights of a layer, or of what lies outside the layers, by role."""

    weights: Weights
    names: Mapping[str, str]
    depth: int = 0

    def __contains__(self, role: str) -> bool:
        return role in self.names

    def weight(self, role: str) -> np.ndarray:
        """The role's weight, in float32."""
        return self.weights[self.names[role].format("weight")]

    def affine(self, role: str) -> tuple[np.ndarray, np.ndarray]:
        """Its weight and bias. A missing bias is zero."""
        weight, bias = self.weight(role), self.names[role].format("bias")
        return weight, self.weights[bias] if bias in self.weights else np.zeros(len(weight), "f4")

    def is_whole(self) -> bool:
        """Whether the checkpoint has a weight for every role."""
        return all(name.format("weight") in self.weights for name in self.names.values())


class Transformer:
    """The "image" or "text" side of a checkpoint, whose type must be in `LAYOUTS`."""

    def __init__(self, checkpoint: Checkpoint, side: str) -> None:
        config = checkpoint.settings("config.json")
        self.model_type = config["model_type"]
        self._checkpoint, self._layout = checkpoint, LAYOUTS[self.model_type, side]
        if section := self._layout.section:
            # Old CLIP checkpoints give their own sizes in a second section, which wins.
            config = config.get(f"{section}_dict") or config.get(section) or {}
        self.config = {**self._layout.defaults, **config}

    def blocks(self) -> Iterator[Block]:
        """The stem, and then each layer."""
        weights, layout = Weights(self._checkpoint), self._layout
        yield Block(weights, layout.stem)
        for index in range(self.config["num_hidden_layers"]):
            names = {role: f"{layout.layers}.{index}.{name}" for role, name in layout.layer.items()}
            yield Block(weights, names, index)

    def is_known(self) -> bool:
        """Whether the checkpoint is laid out as expected. If not, only PyTorch can run it."""
        return self.config["hidden_act"] in ACTIVATIONS and all(map(Block.is_whole, self.blocks()))
