"""Images a second, from files to features, beside `transformers` and plain ONNX Runtime int8.

python benchmarks/encoding.py [--images 32]
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from harness import DATA, best_seconds, print_table
from PIL import Image
from usual_pipeline import Usual

from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, DINOV2_CHECKPOINT, Checkpoint
from surefoot.encode.onnx_engine import onnxruntime
from surefoot.encode.onnx_graph import Graph
from surefoot.encode.pipeline import Pipeline
from surefoot.encode.runtime import Runtime
from surefoot.encode.towers import IMAGENET, DinoTower, LanguageTower

CORES = len(os.sched_getaffinity(0))
# Operations in each tower's twelve layers: four projections, a fourfold MLP, and attention.
OPERATIONS = sum(12 * (24 * n * d * d + 4 * n * n * d) for n, d in [(196, 768), (257, 384)])


def session(file, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(str(file), options)


def plain_int8(usual, folder):
    """The stock route: trace with PyTorch, then quantise dynamically."""
    from onnxruntime.quantization import quantize_dynamic

    traced, quantised = folder / "traced.onnx", folder / "int8.onnx"
    example = (torch.zeros(1, 3, 224, 224),)
    torch.onnx.export(usual.model, example, traced, input_names=["x"], dynamo=False)
    quantize_dynamic(traced, quantised, op_types_to_quantize=["MatMul"], per_channel=True)
    engine = session(quantised, CORES)
    return lambda paths: [engine.run(None, {"x": usual.pixels([p]).numpy()}) for p in paths]


def peak_operations(folder, size=1024, layers=100):
    """Operations a second in nothing but large int8 products, on every core."""
    graph = Graph(IMAGENET, weight_levels=127)
    tokens = graph.op(
        "Expand", graph.op("Cast", graph.op("ReduceMax", "pixels"), to=1), [1, size, size]
    )
    for _ in range(layers):
        tokens = graph.linear(tokens, np.eye(size, dtype=np.float32), np.zeros(size))
    graph.output("out", tokens)
    graph.save(folder / "peak.onnx")
    engine, pixels = session(folder / "peak.onnx", 1), np.ones((224, 224, 3), np.uint8)
    with ThreadPoolExecutor(CORES) as pool:
        seconds = best_seconds(
            lambda: list(pool.map(lambda _: engine.run(None, {"pixels": pixels}), range(CORES)))
        )
    return CORES * layers * 2 * size**3 / seconds


def large_copies(paths, folder):
    """12-megapixel JPEGs, with sensor-like noise so that they weigh as much as a camera's."""
    noise = np.random.default_rng(0).integers(-7, 8, (3000, 4000, 1), np.int16)
    for index, path in enumerate(paths):
        pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))) + noise
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
            folder / f"{index}.jpg", quality=90
        )
    return [str(path) for path in folder.glob("*.jpg")]


def main(count, folder):
    os.environ["SUREFOOT_CACHE"] = str(folder)
    paths = [str(p) for p in sorted((DATA / "images/grocery/test").glob("*/*"))[::7][:count]]
    usual = Usual()
    towers = [
        LanguageTower(Checkpoint.resolve(DEFAULT_CHECKPOINT)),
        DinoTower(Checkpoint.resolve(DINOV2_CHECKPOINT)),
    ]
    began = time.perf_counter()
    both = Pipeline(towers, Runtime.choose())
    print(f"One-off export and load of both towers: {time.perf_counter() - began:.1f} s\n")

    def rate(job, files=paths, repeats=2):
        job(files[:2])
        return len(files) / best_seconds(lambda: job(files), repeats=repeats, budget=4)

    def ours(pipeline):
        return lambda files: list(pipeline.run(files))

    rates = {
        f"transformers fp32, SigLIP, batch {b}": rate(lambda files, b=b: usual.embed(files, b))
        for b in (1, 8, 32)
    }
    best = max(rates.values())
    rates["plain ONNX Runtime int8, SigLIP"] = rate(plain_int8(usual, folder))
    rates["Surefoot, SigLIP"] = rate(ours(Pipeline(towers[:1], Runtime.choose())))
    rates["Surefoot, DINOv2"] = rate(ours(Pipeline(towers[1:], Runtime.choose())))
    rates["Surefoot, both (the default)"] = default = rate(ours(both))
    large = large_copies(paths[:4], folder)
    megabytes = Path(large[0]).stat().st_size / 1e6
    rates[f"Surefoot, both, 12-megapixel JPEGs of {megabytes:.1f} MB"] = rate(
        ours(both), large * (count // 4)
    )
    print_table(
        ["Engine", "Images a second", "Against transformers"],
        [[name, f"{value:.1f}", f"{value / best:.1f}×"] for name, value in rates.items()],
    )
    peak = peak_operations(folder)
    print(f"The default reaches {default * OPERATIONS / peak:.0%} of {peak / 1e9:,.0f} int8 GOP/s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=32)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().images, Path(scratch))
