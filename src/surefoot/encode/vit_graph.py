"""SigLIP's, CLIP's and DINOv2's vision transformers, written from their weights into a graph.

Tracing them would need PyTorch, and could not fold or quantise as this does.
"""

from collections.abc import Mapping, Sequence
from math import isqrt

import numpy as np

from surefoot.encode.graph import Graph, Node, floats
from surefoot.encode.layer_graph import Config, activate, layer, norm, token
from surefoot.encode.layouts import Block, Transformer
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.quiet_openvino import ops

_GREY = 128


def write(
    graph: Graph,
    vit: Transformer,
    preprocessing: Preprocessing,
    depths: Mapping[str, int | None],
    *,
    positions: np.ndarray | None = None,
    prompts: Sequence[np.ndarray] = (),
) -> None:
    """Write the views of an image, which is uint8 of shape (height, width, 3).

    Args:
        depths: For each view, how many layers come before its mean token. None stands for the
            model's own pooled output.
        positions: Which learned positions to use. By default they are resampled to fit.
        prompts: Entry i, of shape (count, width), follows the patches into layer i.
    """
    (stem, *layers), config = vit.blocks(), vit.config
    tokens = _embed(graph, stem, preprocessing, positions)
    count = tokens.shape[1]
    pooled = [view for view, depth in depths.items() if depth is None]
    needed = max(depth or len(layers) for depth in depths.values())
    # A class token is all that is read of the last layer.
    class_only = "class_token" in stem and len(layers) not in depths.values()
    for done, block in enumerate(layers[:needed]):
        if done < len(prompts):
            tokens = ops.concat([_first(tokens, count), floats(prompts[done][None])], 1)
        if not done and "first_norm" in stem:
            tokens = norm(tokens, stem, "first_norm", config)
        only = 0 if class_only and block is layers[-1] else None
        tokens = layer(graph, tokens, block, config, only=only)
        for view in (view for view, depth in depths.items() if depth == done + 1):
            is_dino = vit.model_type == "dinov2"  # whose layers are read through its final norm
            read = norm(tokens, stem, "final_norm", config) if is_dino else tokens
            graph.output(view, ops.reduce_mean(read, [1]))
    for view in pooled:
        tokens = token(tokens, 0) if "class_token" in stem else _first(tokens, count)
        tokens = norm(tokens, stem, "final_norm", config)
        if "probe" in stem:
            tokens = _attention_pool(graph, tokens, stem, config)
        if "projection" in stem:
            tokens = graph.float_linear(tokens, *stem.affine("projection"))
        graph.output(view, tokens)


def _embed(
    graph: Graph, stem: Block, preprocessing: Preprocessing, kept: np.ndarray | None
) -> Node:
    """Patch embeddings with positions and any class token. Normalisation is folded in."""
    kernel = stem.weight("patches")
    width, _, patch, _ = kernel.shape
    rows, columns = (side // patch for side in preprocessing.size)
    mean, std = (np.array(v, np.float32) for v in (preprocessing.mean, preprocessing.std))
    weight = kernel.transpose(0, 2, 3, 1) / (255 * std)
    grey = (weight * (_GREY - 255 * mean)).sum(axis=(1, 2, 3)) + stem.affine("patches")[1]

    pixels = ops.slice(graph.input, [0, 0], [rows * patch, columns * patch], [1, 1])
    pixels = ops.transpose(ops.reshape(pixels, [rows, patch, columns, -1], False), [0, 2, 1, 3])
    pixels = ops.convert(ops.reshape(pixels, [1, rows * columns, -1], False), np.float32)
    tokens = ops.matmul(pixels - floats(_GREY), floats(weight.reshape(width, -1)), False, True)

    positions = stem.weight("positions").reshape(-1, width)
    positions = positions if kept is None else positions[kept]
    class_tokens = int("class_token" in stem)
    offsets = _resampled(positions[class_tokens:], rows, columns) + grey
    if class_tokens:
        offsets = np.vstack([positions[0] + stem.weight("class_token").ravel(), offsets])
    return ops.pad(tokens, [0, class_tokens, 0], [0, 0, 0], "constant") + floats(offsets[None])


def _resampled(positions: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """A square grid of positions at another size, as PyTorch's bicubic filter gives it."""
    side = isqrt(len(positions))

    def taps(count: int) -> np.ndarray:
        sources = np.arange(-2, side + 2)
        x = np.abs((np.arange(count)[:, None] + 0.5) * side / count - 0.5 - sources)
        keys = np.where(x < 1, (1.25 * x - 2.25) * x**2 + 1, -0.75 * (x - 1) * (x - 2) ** 2)
        return (keys * (x < 2)) @ np.eye(side)[sources.clip(0, side - 1)]

    by_row = (taps(rows) @ positions.reshape(side, -1)).reshape(rows, side, -1)
    return (taps(columns) @ by_row).reshape(rows * columns, -1)


def _attention_pool(graph: Graph, tokens: Node, stem: Block, config: Config) -> Node:
    """SigLIP's head. Its query is a constant, so keys and values need no pass over the tokens."""
    (weight, bias), heads = stem.affine("pool_in"), config["num_attention_heads"]
    width = weight.shape[1]
    query, key, value = weight.reshape(3, heads, -1, width)
    query_bias, _, value_bias = bias.reshape(3, heads, 1, -1)
    probe = (query @ stem.weight("probe").ravel())[:, None] + query_bias
    directions = (probe @ key)[:, 0] / np.sqrt(width // heads)
    attention = ops.softmax(ops.matmul(tokens, floats(directions), False, True), 1)
    mixed = ops.reshape(ops.matmul(attention, tokens, True, False), [heads, 1, width], False)
    pooled = ops.reshape(graph.float_linear(mixed, value, value_bias), [1, 1, width], False)
    pooled = graph.float_linear(pooled, *stem.affine("pool_out"))
    hidden = graph.float_linear(norm(pooled, stem, "mlp_norm", config), *stem.affine("mlp_in"))
    return pooled + graph.float_linear(activate(hidden, config), *stem.affine("mlp_out"))


def _first(tokens: Node, count: int) -> Node:
    return ops.slice(tokens, [0], [count], [1], [1])
