"""SigLIP's, CLIP's and DINOv2's vision transformers, written straight into ONNX.

Tracing them would take several times as long, and could not fold or quantise as this does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from surefoot.encode.onnx_graph import RUNTIME_DOMAIN, TINY, Graph
from surefoot.encode.towers import layer_depths, layers_needed
from surefoot.errors import choose

_ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("FastGelu", {"domain": RUNTIME_DOMAIN}),
    "gelu_pytorch_tanh": ("FastGelu", {"domain": RUNTIME_DOMAIN}),
    "quick_gelu": ("QuickGelu", {"domain": RUNTIME_DOMAIN, "alpha": 1.702}),
}
_GELU_DIP = 0.2  # none of these goes further below zero, so a token's maximum gives its size


def write_language_tower(
    graph: Graph, model: Any, views: Sequence[str], prompts: Sequence[np.ndarray] = ()
) -> None:
    """The views of `torch_views.LanguageViews`.

    Entry i of `prompts`, of shape (1, count, width), follows the patches into layer i.
    """
    vision, config = model.vision_model, model.config.vision_config
    is_clip = model.config.model_type == "clip"
    tokens = _embed(graph, vision.embeddings)
    if prompts:
        tokens = graph.op("Concat", tokens, prompts[0], axis=1)
    if is_clip:
        tokens = _norm(graph, tokens, vision.pre_layrnorm)
    tokens = _layers(graph, tokens, vision.encoder.layers, config, views, prompts)
    if "embedding" not in views:
        return
    if prompts:
        tokens = graph.op("Slice", tokens, [0], [-prompts[0].shape[1]], [1])
    tokens = _norm(graph, tokens, vision.post_layernorm)
    if is_clip:
        weight, bias = _arrays(model.visual_projection)
        embedding = graph.exact_linear(_class_token(graph, tokens), weight, bias)
    else:
        embedding = _attention_pool(graph, tokens, vision.head, config)
    graph.output("embedding", embedding)


def write_dino_tower(graph: Graph, model: Any) -> None:
    """The views of `torch_views.DinoViews`."""
    tokens = _embed(graph, model.embeddings)
    for layer in model.encoder.layer:
        tokens = _layer(graph, tokens, layer, model.config)
    graph.output("ssl", _norm(graph, _class_token(graph, tokens), model.layernorm))


def _embed(graph: Graph, embeddings: nn.Module) -> str:
    """Patch embeddings with positions and any class token. Normalisation is folded in."""
    (convolution,) = _members(embeddings, nn.Conv2d).values()
    preprocessing, patch = graph.preprocessing, convolution.kernel_size[0]
    rows, columns = (side // patch for side in preprocessing.size)
    mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in (preprocessing.mean, preprocessing.std))
    # The layer is affine, so a black image gives its whole constant part.
    offsets = embeddings((-mean / std).expand(1, 3, *preprocessing.size)).numpy()
    weight = (convolution.weight / (255 * std)).permute(2, 3, 1, 0).flatten(0, 2).numpy()
    pixels = graph.op("Slice", "pixels", [0, 0], [rows * patch, columns * patch])
    pixels = graph.op("Reshape", pixels, [rows, patch, columns, patch * 3])
    pixels = graph.op("Transpose", pixels, perm=[0, 2, 1, 3])
    pixels = graph.op(
        "Cast", graph.op("Reshape", pixels, [1, rows * columns, -1]), to=TensorProto.FLOAT
    )
    class_tokens = offsets.shape[1] - rows * columns
    tokens = graph.op("Pad", graph.op("MatMul", pixels, weight), [0, class_tokens, 0, 0, 0, 0])
    return graph.op("Add", tokens, offsets)


def _layers(
    graph: Graph,
    tokens: str,
    layers: Sequence[nn.Module],
    config: Any,
    views: Sequence[str],
    prompts: Sequence[np.ndarray],
) -> str:
    depths = layer_depths(len(layers))
    for done, layer in enumerate(layers[: layers_needed(len(layers), views)], start=1):
        tokens = _layer(graph, tokens, layer, config)
        if done < len(prompts):
            patches = graph.op("Slice", tokens, [0], [-prompts[done].shape[1]], [1])
            tokens = graph.op("Concat", patches, prompts[done], axis=1)
        for view in (view for view in views if depths.get(view) == done):
            graph.output(view, graph.op("ReduceMean", tokens, [1]))
    return tokens


def _layer(graph: Graph, tokens: str, layer: nn.Module, config: Any) -> str:
    first_norm, second_norm = _members(layer, nn.LayerNorm).values()
    *projections, (_, mix), (_, expand), (_, contract) = _members(layer, nn.Linear).items()
    # The models order and spell these differently: q_proj, query and so on.
    by_initial = {name.rpartition(".")[2][0]: linear for name, linear in projections}
    weights, biases = zip(*(_arrays(by_initial[initial]) for initial in "qkv"), strict=True)
    scales = [p.numpy() for name, p in layer.named_parameters() if "layer_scale" in name]
    gains = scales or [np.ones(1)] * 2

    packed = _normed_linear(
        graph, tokens, first_norm, np.concatenate(weights), np.concatenate(biases), config
    )
    attended = graph.op(
        "MultiHeadAttention",
        *graph.ops("Split", 3, packed, axis=-1, num_outputs=3),
        num_heads=config.num_attention_heads,
        domain=RUNTIME_DOMAIN,
    )
    tokens = graph.op("Add", tokens, graph.linear(attended, *_arrays(mix, gains[0])))

    hidden = _normed_linear(graph, tokens, second_norm, *_arrays(expand), config)
    hidden = _activate(graph, hidden, config)
    sizes = graph.op("Max", graph.op("ReduceMax", hidden, [-1]), _GELU_DIP)
    return graph.op("Add", tokens, graph.linear(hidden, *_arrays(contract, gains[1]), sizes))


def _normed_linear(
    graph: Graph, tokens: str, norm: nn.LayerNorm, weight: np.ndarray, bias: np.ndarray, config: Any
) -> str:
    # Tokens and weights each carry half of the norm's uneven gain, which rounds both best.
    gain = norm.weight.numpy()
    half = np.sqrt(np.abs(gain) + TINY)
    normed = graph.op("LayerNormalization", tokens, half, epsilon=norm.eps)
    sizes = None
    # DINOv2's normalised tokens are alike in size, so it is spared this pass.
    if config.model_type != "dinov2":
        sizes = graph.op("Max", graph.op("ReduceMax", graph.op("Abs", normed), [-1]), TINY)
    return graph.linear(normed, weight * (gain / half), bias + weight @ norm.bias.numpy(), sizes)


def _attention_pool(graph: Graph, tokens: str, head: Any, config: Any) -> str:
    """SigLIP's head. Its query is a constant, so keys and values need no pass over the tokens."""
    heads, width = config.num_attention_heads, config.hidden_size
    query, key, value = head.attention.in_proj_weight.numpy().reshape(3, heads, -1, width)
    query_bias, _, value_bias = head.attention.in_proj_bias.numpy().reshape(3, heads, 1, -1)
    probe = (query @ head.probe.numpy().ravel())[:, None] + query_bias
    directions = (probe @ key)[:, 0] / np.sqrt(width // heads)
    attention = graph.op("Softmax", graph.op("MatMul", tokens, directions.T), axis=1)
    mixed = graph.op("MatMul", graph.op("Transpose", attention, perm=[2, 0, 1]), tokens)
    values = graph.op("Add", graph.op("MatMul", mixed, value.transpose(0, 2, 1)), value_bias)
    pooled = graph.op("Reshape", values, [1, 1, width])
    pooled = graph.exact_linear(pooled, *_arrays(head.attention.out_proj))
    hidden = graph.exact_linear(_norm(graph, pooled, head.layernorm), *_arrays(head.mlp.fc1))
    hidden = graph.exact_linear(_activate(graph, hidden, config), *_arrays(head.mlp.fc2))
    return graph.op("Add", pooled, hidden)


def _activate(graph: Graph, values: str, config: Any) -> str:
    kind, attributes = choose(_ACTIVATIONS, config.hidden_act, "activation")
    return graph.op(kind, values, **attributes)


def _norm(graph: Graph, tokens: str, norm: nn.LayerNorm) -> str:
    gain, shift = norm.weight.numpy(), norm.bias.numpy()
    return graph.op("LayerNormalization", tokens, gain, shift, epsilon=norm.eps)


def _class_token(graph: Graph, tokens: str) -> str:
    return graph.op("Gather", tokens, [0], axis=1)


def _members(module: nn.Module, kind: type) -> dict[str, Any]:
    return {name: member for name, member in module.named_modules() if isinstance(member, kind)}


def _arrays(linear: nn.Linear, gain: Any = 1) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias of a linear layer whose outputs are then multiplied by `gain`."""
    weight = linear.weight.numpy()
    bias = np.zeros(len(weight), np.float32) if linear.bias is None else linear.bias.numpy()
    gain = np.asarray(gain, np.float32)
    return weight * gain[..., None], bias * gain
