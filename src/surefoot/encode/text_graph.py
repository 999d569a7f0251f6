"""SigLIP's and CLIP's text towers on OpenVINO."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from surefoot.encode.graph import Graph
from surefoot.encode.graph_engine import GraphEngine
from surefoot.encode.layer_graph import layer, norm
from surefoot.encode.layouts import Transformer

# bfloat16 halves the time of a wide tower. A narrow one is quick anyway, and rounds worse.
MIN_BFLOAT16_WIDTH = 512


def embed(text: Transformer, prompts: Sequence[list[int]], streams: int) -> Iterator[np.ndarray]:
    """An embedding for each prompt's token ids, read at the last of them."""
    (stem, *layers), config = text.blocks(), text.config
    words, positions = stem.weight("words"), stem.weight("positions")
    (context, width), causal = positions.shape, text.model_type == "clip"
    graph = Graph((1, -1 if causal else context, width), np.float32, weight_levels=None)
    tokens = graph.input
    for block in layers[:-1]:
        tokens = layer(graph, tokens, block, config, causal=causal)
    last = norm(layer(graph, tokens, layers[-1], config, only=-1), stem, "final_norm", config)
    graph.output("embedding", graph.float_linear(last, *stem.affine("projection")))
    engine = GraphEngine(graph, bfloat16=width >= MIN_BFLOAT16_WIDTH, streams=streams)

    def run(ids: list[int]) -> np.ndarray:
        return engine.run([(words[ids] + positions[: len(ids)])[None]])["embedding"][0]

    with ThreadPoolExecutor(streams) as pool:
        yield from pool.map(run, prompts)
