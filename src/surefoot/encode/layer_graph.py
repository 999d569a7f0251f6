"""A transformer's layer, written into an OpenVINO graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from surefoot.encode.graph import TINY, Graph, Node, floats
from surefoot.encode.layouts import Block
from surefoot.encode.quiet_openvino import ops

Config = Mapping[str, Any]


def layer(
    graph: Graph,
    tokens: Node,
    block: Block,
    config: Config,
    *,
    only: int | None = None,
    causal: bool = False,
) -> Node:
    """The tokens after the layer, or `only` the one at that position."""

    def linear(
        tokens: Node, weight: np.ndarray, bias: np.ndarray, after_gelu: bool = False
    ) -> Node:
        if graph.rounds(block.depth):
            return graph.int8_linear(tokens, weight, bias, after_gelu=after_gelu)
        return graph.float_linear(tokens, weight, bias)

    def normed_linear(tokens: Node, role: str, weight: np.ndarray, bias: np.ndarray) -> Node:
        if not graph.rounds(block.depth):
            return linear(norm(tokens, block, role, config), weight, bias)
        # Tokens and weights each carry half of the norm's uneven gain, which rounds both best.
        gain, shift = block.affine(role)
        half = np.sqrt(np.abs(gain) + TINY)
        normed = _standardised(tokens, config) * floats(half)
        # BLAS would start threads that spin on the cores that other towers are loading on.
        return linear(normed, weight * (gain / half), bias + np.einsum("ij,j", weight, shift))

    weights, biases = zip(*map(block.affine, ("query", "key", "value")), strict=True)
    packed = normed_linear(tokens, "attention_norm", *map(np.concatenate, (weights, biases)))
    query, key, value = ops.split(packed, -1, 3).outputs()
    if only is not None:
        tokens, query = token(tokens, only), token(query, only)
    attended = _attend(query, key, value, config["num_attention_heads"], len(biases[0]), causal)
    tokens = tokens + linear(attended, *_scaled(block, "attention_out", "attention_gain"))
    hidden = activate(normed_linear(tokens, "mlp_norm", *block.affine("mlp_in")), config)
    return tokens + linear(hidden, *_scaled(block, "mlp_out", "mlp_gain"), after_gelu=True)


def norm(tokens: Node, block: Block, role: str, config: Config) -> Node:
    """A layer norm."""
    gain, bias = block.affine(role)
    return _standardised(tokens, config) * floats(gain) + floats(bias)


def activate(values: Node, config: Config) -> Node:
    """Whichever of `layouts.ACTIVATIONS` the model has."""
    if config["hidden_act"] == "gelu":
        return ops.gelu(values, "erf")
    if config["hidden_act"] == "quick_gelu":
        return values * ops.sigmoid(values * floats(1.702))
    # The tanh form, through (1 + tanh z) / 2 = sigmoid 2z, which the runtime computes faster.
    slope = np.sqrt(8 / np.pi)
    return values * ops.sigmoid(
        values * (values * values * floats(0.044715 * slope) + floats(slope))
    )


def token(tokens: Node, position: int) -> Node:
    """One token. A negative position counts from the end."""
    return ops.slice(tokens, [position], [position + 1 or 2**31], [1], [1])


def _attend(query: Node, key: Node, value: Node, heads: int, width: int, causal: bool) -> Node:
    def by_head(tokens: Node) -> Node:
        return ops.transpose(ops.reshape(tokens, [0, 0, heads, width // heads], True), [0, 2, 1, 3])

    if causal:
        mixed = ops.scaled_dot_product_attention(*map(by_head, (query, key, value)), causal=True)
    else:
        # The runtime fuses this pattern into one kernel.
        scores = ops.matmul(by_head(query), by_head(key), False, True)
        weights = ops.softmax(scores * floats((width / heads) ** -0.5), -1)
        mixed = ops.matmul(weights, by_head(value), False, False)
    return ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, width], True)


def _standardised(tokens: Node, config: Config) -> Node:
    return ops.mvn(tokens, [-1], True, config["layer_norm_eps"], "inside_sqrt")


def _scaled(block: Block, role: str, gain_role: str) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer's weight and bias, with DINOv2's gain on its outputs folded in."""
    weight, bias = block.affine(role)
    if gain_role not in block:
        return weight, bias
    gain = block.weight(gain_role)
    return weight * gain[:, None], bias * gain
