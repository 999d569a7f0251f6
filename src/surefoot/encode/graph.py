"""A small writer of OpenVINO graphs for one image or prompt, with int8 or float linear layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from surefoot.encode.quiet_openvino import openvino, ops

Node = Any
TINY = 1e-12  # keeps a divisor above zero
# No GELU goes below -0.17, so a token whose size is taken as at least this spans -1/4 to 1.
MIN_GELU_SIZE = 0.68


def floats(values: Any) -> Node:
    """A float32 constant."""
    return ops.constant(np.ascontiguousarray(values, np.float32))


class Graph:
    """Has one `input`. Tokens are (1, count, width).

    Args:
        weight_levels: The largest whole number that weights are rounded to. None keeps floats.
        float_layers: How many layers keep floats all the same, counted from the first.
    """

    def __init__(
        self, shape: Sequence[int], dtype: type, *, weight_levels: int | None, float_layers: int = 0
    ) -> None:
        self.input = ops.parameter(list(shape), dtype)
        self.views: list[str] = []
        self._weight_levels, self._float_layers = weight_levels, float_layers
        self._outputs: list[Node] = []

    def rounds(self, layer: int) -> bool:
        """Whether the layer at this depth runs in int8."""
        return self._weight_levels is not None and layer >= self._float_layers

    def output(self, view: str, value: Node) -> None:
        """Return `value`, flattened, under the name `view`."""
        self._outputs.append(ops.reshape(value, [-1], False).output(0))
        self._outputs[-1].set_names({view})
        self.views.append(view)

    def float_linear(self, tokens: Node, weight: np.ndarray, bias: np.ndarray) -> Node:
        """tokens · weightᵀ + bias, with no rounding to int8."""
        return ops.matmul(tokens, floats(weight), False, True) + floats(bias)

    def int8_linear(
        self, tokens: Node, weight: np.ndarray, bias: np.ndarray, *, after_gelu: bool = False
    ) -> Node:
        """tokens · weightᵀ + bias, with both factors rounded to int8.

        The runtime rounds all tokens on one scale, which a few large tokens would set for the
        rest. So each is first divided by its own size.
        """
        largest = ops.reduce_max(tokens if after_gelu else ops.absolute(tokens), [-1], True)
        sizes = ops.maximum(largest, floats(MIN_GELU_SIZE if after_gelu else TINY))
        # Zero is one of the 256 levels. They are unsigned, which every x86 multiplies fastest.
        zero = 51 if after_gelu else 128
        unit = 1 / (255 - zero)
        # As a 1 × 1 convolution it is a little faster, and twice as fast without AVX-512.
        planes = ops.transpose(ops.unsqueeze(tokens * (floats(1) / sizes), 0), [0, 3, 1, 2])
        rounded = ops.fake_quantize(planes, *map(floats, (-zero * unit, 1, 0, 255)), 256)
        kernel = weight[..., None, None]
        step = np.abs(kernel).max(axis=1, keepdims=True).clip(TINY) / self._weight_levels
        levels, scale = np.rint(kernel / step), step * unit
        kernel = ops.convert(ops.constant(levels.astype(np.int8)), np.float32) * floats(scale)
        product = ops.convolution(rounded, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
        product += floats(-zero * (scale * levels.sum(axis=1, keepdims=True)).swapaxes(0, 1))
        return ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), 0) * sizes + floats(bias)

    def model(self) -> Any:
        """What has been written, as an OpenVINO model."""
        return openvino.Model(self._outputs, [self.input])
