"""A graph on OpenVINO, run one input to a core."""

from collections.abc import Iterable
from functools import cache
from queue import SimpleQueue
from typing import Any

import numpy as np

from surefoot.encode.graph import Graph
from surefoot.encode.quiet_openvino import openvino, ops
from surefoot.encode.tower import Tower

# Nearly all of int8's error on faint or look-alike images arises in the first two layers.
FLOAT_LAYERS = {"int8": 0, "mixed": 2}


class GraphEngine:
    """Runs inputs singly, so that the rounding of one never depends on another.

    Args:
        bfloat16: Use it for what is not int8, if the CPU has it.
        streams: How many threads may run it at once. A core each beats splitting each layer.
    """

    def __init__(self, graph: Graph, *, bfloat16: bool, streams: int) -> None:
        core = _core()
        # Arm's default, float16, could overflow.
        has_bfloat16 = core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16 else "f32",
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": streams,
            "ENABLE_CPU_PINNING": False,  # two processes would pin themselves to the same core
        }
        model = core.compile_model(graph.model(), "CPU", settings)
        self._views = graph.views
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(streams):
            self._idle.put(model.create_infer_request())

    def run(self, inputs: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """For each view, a row for each input."""
        request = self._idle.get()
        try:
            rows = [request.infer(one) for one in inputs]
        finally:
            self._idle.put(request)
        return {view: np.stack([row[view] for row in rows]) for view in self._views}


def image_engine(tower: Tower, precision: str, streams: int) -> GraphEngine:
    """A tower in "int8", "mixed" or "fp32"."""
    rounded = precision != "fp32"
    graph = Graph(
        (*tower.preprocessing().size, 3),
        np.uint8,
        weight_levels=weight_levels() if rounded else None,
        float_layers=FLOAT_LAYERS.get(precision, 0),
    )
    tower.to_graph(graph)
    return GraphEngine(graph, bfloat16=rounded, streams=streams)


@cache
def weight_levels() -> int:
    """The largest int8 weight that this CPU multiplies exactly.

    Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 127 saturates.
    """
    width = 64
    graph = Graph((1, 3 * width, width), np.uint8, weight_levels=127)
    tokens, weight = ops.convert(graph.input, np.float32), np.ones((width, width), np.float32)
    for after_gelu in (False, True):
        sums = graph.int8_linear(tokens, weight, np.zeros(width), after_gelu=after_gelu)
        graph.output(str(after_gelu), sums)
    views = GraphEngine(graph, bfloat16=True, streams=1).run([np.ones(graph.input.shape, np.uint8)])
    return 127 if np.allclose(list(views.values()), width, rtol=0.02) else 64


@cache
def _core() -> Any:
    return openvino.Core()
