"""A small writer of ONNX graphs for one image, with int8 or float32 linear layers."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from surefoot.encode.preprocessing import Preprocessing

RUNTIME_DOMAIN = "com.microsoft"
TINY = 1e-12  # keeps a divisor above zero


class Graph:
    """Nodes and constants in the order written. A value is named by a string.

    The input, "pixels", is uint8 of shape (height, width, 3); tokens are (1, count, width).
    Weights are rounded to whole numbers up to `weight_levels`, or kept in float32 if it is None.
    """

    def __init__(self, preprocessing: Preprocessing, *, weight_levels: int | None) -> None:
        self.preprocessing = preprocessing
        self.int8 = weight_levels is not None
        self._weight_levels = weight_levels
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._outputs: list[str] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. Inputs that are not names become constants."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: Any, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"{kind}_{len(self._nodes)}_{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def output(self, view: str, value: str) -> None:
        """Return `value`, flattened, under the name `view`."""
        self._nodes.append(helper.make_node("Reshape", [value, self._constant([-1])], [view]))
        self._outputs.append(view)

    def exact_linear(self, tokens: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """tokens · weightᵀ + bias, in float32."""
        return self.op("Add", self.op("MatMul", tokens, weight.T), bias)

    def linear(
        self, tokens: str, weight: np.ndarray, bias: np.ndarray, sizes: str | None = None
    ) -> str:
        """tokens · weightᵀ + bias, in the graph's precision.

        The runtime rounds all tokens on one scale, which a few large tokens would set for the
        rest. With `sizes`, positive and (1, count, 1), each is first divided by its own.
        """
        if not self.int8:
            return self.exact_linear(tokens, weight, bias)
        step = np.maximum(np.abs(weight).max(axis=1), TINY) / self._weight_levels
        levels = np.rint(weight / step[:, None]).astype(np.int8).T
        multiply = partial(self.op, "DynamicQuantizeMatMul", domain=RUNTIME_DOMAIN)
        if sizes is None:
            return multiply(tokens, levels, step, "", bias)
        product = multiply(self.op("Mul", tokens, self.op("Reciprocal", sizes)), levels, step)
        return self.op("Add", self.op("Mul", product, sizes), bias)

    def save(self, path: Path) -> None:
        """Write the graph, with its weights in a second file that has no 2 GB limit."""
        shape = [*self.preprocessing.size, 3]
        pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, shape)
        outputs = [helper.make_tensor_value_info(v, TensorProto.FLOAT, None) for v in self._outputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, "tower", [pixels], outputs),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)],
            ir_version=9,
        )
        model.graph.initializer.extend(self._constants)
        onnx.save(model, path, save_as_external_data=True, location="weights.bin")

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype.kind == "f":
            array = array.astype(np.float32, copy=False)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name
