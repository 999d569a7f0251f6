"""SigLIP's, CLIP's and DINOv2's vision transformers, written straight into an OpenVINO graph.

Tracing them would take several times as long, and could not fold or quantise as this does.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from surefoot.encode.graph import TINY, Graph, Node, floats
from surefoot.encode.quiet_openvino import ops
from surefoot.encode.towers import layer_depths, layers_needed
from surefoot.errors import choose

_ACTIVATIONS: dict[str, Callable[[Node], Node]] = {
    "gelu": lambda values: ops.gelu(values, "erf"),
    "gelu_new": lambda values: ops.gelu(values, "tanh"),
    "gelu_pytorch_tanh": lambda values: ops.gelu(values, "tanh"),
    "quick_gelu": lambda values: values * ops.sigmoid(values * floats(1.702)),
}
_GREY = 128


def write_language_tower(
    graph: Graph, model: Any, views: Sequence[str], prompts: Sequence[np.ndarray] = ()
) -> None:
    """The views of `torch_views.LanguageViews`.

    Entry i of `prompts`, of shape (1, count, width), follows the patches into layer i.
    """
    vision, config = model.vision_model, model.config.vision_config
    is_clip = model.config.model_type == "clip"
    tokens = _embed(graph, vision.embeddings)
    count, layers = tokens.shape[1], vision.encoder.layers
    if prompts:
        tokens = ops.concat([tokens, floats(prompts[0])], 1)
    if is_clip:
        tokens = _norm(tokens, vision.pre_layrnorm)
    depths = layer_depths(len(layers))
    for done, layer in enumerate(layers[: layers_needed(len(layers), views)], start=1):
        tokens = _layer(graph, tokens, layer, config)
        if done < len(prompts):
            tokens = ops.concat([_first(tokens, count), floats(prompts[done])], 1)
        for view in (view for view in views if depths.get(view) == done):
            graph.output(view, ops.reduce_mean(tokens, [1]))
    if "embedding" not in views:
        return
    tokens = _norm(_first(tokens, 1 if is_clip else count), vision.post_layernorm)
    if is_clip:
        graph.output("embedding", graph.exact_linear(tokens, *_arrays(model.visual_projection)))
    else:
        graph.output("embedding", _attention_pool(graph, tokens, vision.head, config))


def write_dino_tower(graph: Graph, model: Any) -> None:
    """The views of `torch_views.DinoViews`."""
    tokens, layers = _embed(graph, model.embeddings), model.encoder.layer
    for layer in layers:
        tokens = _layer(graph, tokens, layer, model.config, class_only=layer is layers[-1])
    graph.output("ssl", _norm(tokens, model.layernorm))


def _embed(graph: Graph, embeddings: nn.Module) -> Node:
    """Patch embeddings with positions and any class token. Normalisation is folded in."""
    (convolution,) = _members(embeddings, nn.Conv2d).values()
    preprocessing, patch = graph.preprocessing, convolution.kernel_size[0]
    rows, columns = (side // patch for side in preprocessing.size)
    mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in (preprocessing.mean, preprocessing.std))
    # The layer is affine, so a grey image gives its whole constant part.
    offsets = embeddings(((_GREY / 255 - mean) / std).expand(1, 3, *preprocessing.size)).numpy()
    weight = (convolution.weight / (255 * std)).permute(0, 2, 3, 1).flatten(1).numpy()
    pixels = ops.slice(graph.pixels, [0, 0], [rows * patch, columns * patch], [1, 1])
    pixels = ops.transpose(ops.reshape(pixels, [rows, patch, columns, -1], False), [0, 2, 1, 3])
    pixels = ops.convert(ops.reshape(pixels, [1, rows * columns, -1], False), np.float32)
    tokens = ops.matmul(pixels - floats(_GREY), floats(weight), False, True)
    class_tokens = offsets.shape[1] - rows * columns
    return ops.pad(tokens, [0, class_tokens, 0], [0, 0, 0], "constant") + floats(offsets)


def _layer(
    graph: Graph, tokens: Node, layer: nn.Module, config: Any, *, class_only: bool = False
) -> Node:
    first_norm, second_norm = _members(layer, nn.LayerNorm).values()
    *projections, (_, mix), (_, expand), (_, contract) = _members(layer, nn.Linear).items()
    # The models order and spell these differently: q_proj, query and so on.
    by_initial = {name.rpartition(".")[2][0]: linear for name, linear in projections}
    weights, biases = zip(*(_arrays(by_initial[initial]) for initial in "qkv"), strict=True)
    scales = [p.numpy() for name, p in layer.named_parameters() if "layer_scale" in name]
    gains: Sequence[np.ndarray | None] = scales or (None, None)

    packed = _normed_linear(graph, tokens, first_norm, *map(np.concatenate, (weights, biases)))
    query, key, value = ops.split(packed, -1, 3).outputs()
    if class_only:
        tokens, query = _first(tokens, 1), _first(query, 1)
    attended = _attend(query, key, value, config)
    tokens = tokens + graph.linear(attended, *_arrays(mix, gains[0]))
    hidden = _activate(_normed_linear(graph, tokens, second_norm, *_arrays(expand)), config)
    return tokens + graph.linear(hidden, *_arrays(contract, gains[1]), after_gelu=True)


def _attend(query: Node, key: Node, value: Node, config: Any) -> Node:
    """The runtime fuses this pattern into one kernel."""
    heads = config.num_attention_heads

    def by_head(tokens: Node, order: list[int]) -> Node:
        return ops.transpose(ops.reshape(tokens, [0, 0, heads, -1], True), order)

    scores = ops.matmul(by_head(query, [0, 2, 1, 3]), by_head(key, [0, 2, 3, 1]), False, False)
    weights = ops.softmax(scores * floats((config.hidden_size / heads) ** -0.5), -1)
    mixed = ops.matmul(weights, by_head(value, [0, 2, 1, 3]), False, False)
    return ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, -1], True)


def _normed_linear(
    graph: Graph, tokens: Node, norm: nn.LayerNorm, weight: np.ndarray, bias: np.ndarray
) -> Node:
    # Tokens and weights each carry half of the norm's uneven gain, which rounds both best.
    gain = norm.weight.numpy()
    half = np.sqrt(np.abs(gain) + TINY)
    normed = _standardised(tokens, norm) * floats(half)
    return graph.linear(normed, weight * (gain / half), bias + weight @ norm.bias.numpy())


def _attention_pool(graph: Graph, tokens: Node, head: Any, config: Any) -> Node:
    """SigLIP's head. Its query is a constant, so keys and values need no pass over the tokens."""
    heads, width = config.num_attention_heads, config.hidden_size
    query, key, value = head.attention.in_proj_weight.numpy().reshape(3, heads, -1, width)
    query_bias, _, value_bias = head.attention.in_proj_bias.numpy().reshape(3, heads, 1, -1)
    probe = (query @ head.probe.numpy().ravel())[:, None] + query_bias
    directions = (probe @ key)[:, 0] / np.sqrt(width // heads)
    attention = ops.softmax(ops.matmul(tokens, floats(directions), False, True), 1)
    mixed = ops.reshape(ops.matmul(attention, tokens, True, False), [heads, 1, width], False)
    pooled = ops.reshape(graph.exact_linear(mixed, value, value_bias), [1, 1, width], False)
    pooled = graph.exact_linear(pooled, *_arrays(head.attention.out_proj))
    hidden = graph.exact_linear(_norm(pooled, head.layernorm), *_arrays(head.mlp.fc1))
    return pooled + graph.exact_linear(_activate(hidden, config), *_arrays(head.mlp.fc2))


def _activate(values: Node, config: Any) -> Node:
    return choose(_ACTIVATIONS, config.hidden_act, "activation")(values)


def _standardised(tokens: Node, norm: nn.LayerNorm) -> Node:
    return ops.mvn(tokens, [-1], True, norm.eps, "inside_sqrt")


def _norm(tokens: Node, norm: nn.LayerNorm) -> Node:
    return _standardised(tokens, norm) * floats(norm.weight.numpy()) + floats(norm.bias.numpy())


def _first(tokens: Node, count: int) -> Node:
    return ops.slice(tokens, [0], [count], [1], [1])


def _members(module: nn.Module, kind: type) -> dict[str, Any]:
    return {name: member for name, member in module.named_modules() if isinstance(member, kind)}


def _arrays(linear: nn.Linear, gain: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias of a linear layer whose outputs are then multiplied by `gain`."""
    weight = linear.weight.numpy()
    bias = np.zeros(len(weight), np.float32) if linear.bias is None else linear.bias.numpy()
    return (weight, bias) if gain is None else (weight * gain[:, None], bias * gain)
