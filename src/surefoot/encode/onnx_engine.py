"""A tower on ONNX Runtime: exported once, then run one image to a core."""

import hashlib
import os
import shutil
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the runtime starts

import onnxruntime
from onnx import TensorProto, helper

from surefoot import progress
from surefoot.encode.cache import cache_folder, fingerprint
from surefoot.encode.onnx_graph import Graph
from surefoot.encode.tower import Tower

onnxruntime.disable_telemetry_events()


class OnnxEngine:
    """Runs single images, so that no image's rounding depends on another. Threads may share it."""

    def __init__(self, tower: Tower, identity: object, *, int8: bool) -> None:
        self._views = tower.views
        self._session = _session(str(export(tower, identity, int8=int8)))

    def run(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Views of uint8 images of shape (batch, height, width, 3)."""
        rows = [self._session.run(self._views, {"pixels": image}) for image in pixels]
        return {view: np.stack([row[i] for row in rows]) for i, view in enumerate(self._views)}


def export(tower: Tower, identity: object, *, int8: bool) -> Path:
    """The tower's graph in the cache, written now unless a whole one is there."""
    preprocessing = tower.preprocessing()
    levels = weight_levels() if int8 else None
    name = fingerprint([identity, tower.views, asdict(preprocessing), levels])
    folder = cache_folder() / "engines" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    graph_file, seal = folder / "graph.onnx", folder / "sha256"
    with FileLock(folder.with_suffix(".lock")):
        # Damaged weights would still load, and give wrong features with no error.
        if not (seal.exists() and seal.read_bytes() == _checksum(folder)):
            with progress.task("Preparing the encoder, once"):
                graph = Graph(preprocessing, weight_levels=levels)
                tower.write_graph(graph)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                graph.save(graph_file)
                seal.write_bytes(_checksum(folder))
    return graph_file


@cache
def weight_levels() -> int:
    """The largest int8 weight that this CPU multiplies exactly.

    Without VNNI, x86 adds pairs of products in 16 bits, where 2 × 255 × 127 saturates.
    """
    shape = [64, 64]
    a, b, product = (
        helper.make_tensor_value_info(name, kind, shape)
        for name, kind in zip(
            "abc", (TensorProto.UINT8, TensorProto.INT8, TensorProto.INT32), strict=True
        )
    )
    node = helper.make_node("MatMulInteger", ["a", "b"], ["c"])
    model = helper.make_model(
        helper.make_graph([node], "probe", [a, b], [product]),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
    )
    inputs = {"a": np.full(shape, 255, np.uint8), "b": np.full(shape, 127, np.int8)}
    (sums,) = _session(model.SerializeToString()).run(None, inputs)
    return 127 if (sums == 255 * 127 * shape[0]).all() else 64


def _session(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a stream per core beats splitting each layer
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _checksum(folder: Path) -> bytes:
    digests = []
    for file in sorted(folder.iterdir()):
        if file.name != "sha256":
            with file.open("rb") as content:
                digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    return "\n".join(digests).encode()
