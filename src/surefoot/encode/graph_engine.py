"""A tower on OpenVINO: exported once, then run one image to a core."""

import hashlib
import shutil
from dataclasses import asdict
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from filelock import FileLock

from surefoot import progress
from surefoot.encode.cache import cache_folder, fingerprint
from surefoot.encode.graph import Graph
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.quiet_openvino import openvino, ops
from surefoot.encode.tower import Tower


class GraphEngine:
    """Runs single images, so that no image's rounding depends on another.

    Args:
        streams: How many threads may run it at once.
    """

    def __init__(self, tower: Tower, identity: object, *, int8: bool, streams: int) -> None:
        self._views = tower.views
        model = compiled(export(tower, identity, int8=int8), int8=int8, streams=streams)
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(streams):
            self._idle.put(model.create_infer_request())

    def run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Views of uint8 images of shape (batch, height, width, 3)."""
        request = self._idle.get()
        try:
            rows = [request.infer(image) for image in pixels]
        finally:
            self._idle.put(request)
        return {view: np.stack([row[view] for row in rows]) for view in self._views}


def export(tower: Tower, identity: object, *, int8: bool) -> Path:
    """The tower's graph in the cache, written now unless a whole one is there."""
    preprocessing = tower.preprocessing()
    levels = weight_levels() if int8 else None
    name = fingerprint([identity, tower.views, asdict(preprocessing), levels])
    folder = cache_folder() / "engines" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    graph_file, seal = folder / "graph.xml", folder / "sha256"
    with FileLock(folder.with_suffix(".lock")):
        # Damaged weights would still load, and give wrong features with no error.
        if not (seal.exists() and seal.read_bytes() == _checksum(folder)):
            with progress.task("Preparing the encoder, once"):
                graph = Graph(preprocessing, weight_levels=levels)
                tower.write_graph(graph)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                try:
                    openvino.save_model(graph.model(), graph_file, compress_to_fp16=False)
                except RuntimeError as error:
                    raise OSError(f"Cannot write {graph_file}. Is the disk full?") from error
                seal.write_bytes(_checksum(folder))
    return graph_file


def compiled(model: Any, *, int8: bool, streams: int) -> Any:
    """A model or its file, ready to run. A stream per core beats splitting each layer."""
    core = _core()
    # Beside int8, bfloat16 adds no error that shows. Arm's default, float16, could overflow.
    halved = int8 and core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if halved else "f32",
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": streams,
        "ENABLE_CPU_PINNING": False,  # two processes would pin themselves to the same core
    }
    return core.compile_model(model, "CPU", settings)


@cache
def weight_levels() -> int:
    """The largest int8 weight that this CPU multiplies exactly.

    Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 127 saturates.
    """
    width = 64
    graph = Graph(Preprocessing((width, width), (0,), (1,)), weight_levels=127)
    tokens = ops.reshape(ops.convert(graph.pixels, np.float32), [1, -1, width], False)
    weight = np.ones((width, width), np.float32)
    for after_gelu in (False, True):
        graph.output(
            str(after_gelu), graph.linear(tokens, weight, np.zeros(width), after_gelu=after_gelu)
        )
    sums = compiled(graph.model(), int8=True, streams=1)(np.ones((width, width, 3), np.uint8))
    return 127 if np.allclose(sums.to_tuple(), width, rtol=0.02) else 64


@cache
def _core() -> Any:
    return openvino.Core()


def _checksum(folder: Path) -> bytes:
    digests = []
    for file in sorted(folder.iterdir()):
        if file.name != "sha256":
            with file.open("rb") as content:
                digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    return "\n".join(digests).encode()
