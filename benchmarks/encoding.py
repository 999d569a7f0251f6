"""Images a second, from files to features, beside `transformers` and the stock int8 engines.

python benchmarks/encoding.py [--images 32]
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import stock_engines
from PIL import Image

from benchmarks.harness import DATA, best_seconds, print_table
from benchmarks.stock_engines import CORES
from benchmarks.usual_pipeline import Usual
from surefoot._utils.rows import unit
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, DINOV2_CHECKPOINT, Checkpoint
from surefoot.encode.graph import Graph, floats
from surefoot.encode.graph_engine import compiled
from surefoot.encode.pipeline import Pipeline
from surefoot.encode.quiet_openvino import ops
from surefoot.encode.runtime import Runtime
from surefoot.encode.towers import IMAGENET, ClipImageTower, DinoTower

# Operations in each tower's twelve layers: four projections, a fourfold MLP, and attention.
OPERATIONS = sum(12 * (24 * n * d * d + 4 * n * n * d) for n, d in [(196, 768), (257, 384)])


def peak_operations(size=1024, layers=100):
    """Operations a second in nothing but large int8 products, on every core."""
    graph = Graph(IMAGENET, weight_levels=127)
    one = ops.convert(ops.reduce_max(graph.pixels, [0, 1, 2]), np.float32)
    planes, limits = ops.broadcast(one, [1, size, size, 1]), [floats(x) for x in (0, 1, 0, 1)]
    for _ in range(layers):
        weights = ops.constant(np.eye(size, dtype=np.int8)[..., None, None])
        weights = ops.convert(weights, np.float32) * floats(np.full((size, 1, 1, 1), 0.9))
        planes = ops.fake_quantize(planes, *limits, 256)
        planes = ops.convolution(planes, weights, [1, 1], [0, 0], [0, 0], [1, 1])
    graph.output("out", planes)
    engine = compiled(graph.model(), int8=True, streams=CORES)
    requests = [engine.create_infer_request() for _ in range(CORES)]
    pixels = np.ones((224, 224, 3), np.uint8)
    with ThreadPoolExecutor(CORES) as pool:
        seconds = best_seconds(lambda: list(pool.map(lambda r: r.infer(pixels), requests)))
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
        ClipImageTower(Checkpoint.resolve(DEFAULT_CHECKPOINT)),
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
    alone, exact, cosines = Pipeline(towers[:1], Runtime.choose()), usual.embed(paths, 8), {}
    for name, embed in {
        "stock ONNX Runtime int8, SigLIP": stock_engines.onnx_runtime(usual, folder),
        "stock OpenVINO int8, SigLIP": stock_engines.open_vino(usual, paths[:8]),
        "Surefoot, SigLIP": lambda files: [x.views["embedding"] for x in alone.run(files)],
    }.items():
        rates[name] = rate(embed)
        cosines[name] = f"{np.sum(unit(np.array(embed(paths))) * exact, axis=1).mean():.3f}"
    rates["Surefoot, DINOv2"] = rate(ours(Pipeline(towers[1:], Runtime.choose())))
    rates["Surefoot, both (the default)"] = default = rate(ours(both))
    large = large_copies(paths[:4], folder)
    megabytes = Path(large[0]).stat().st_size / 1e6
    rates[f"Surefoot, both, 12-megapixel JPEGs of {megabytes:.1f} MB"] = rate(
        ours(both), large * (count // 4)
    )
    print_table(
        ["Engine", "Images a second", "Against transformers", "Cosine to fp32"],
        [
            [name, f"{value:.1f}", f"{value / best:.1f}×", cosines.get(name, "")]
            for name, value in rates.items()
        ],
    )
    peak = peak_operations()
    print(f"The default reaches {default * OPERATIONS / peak:.0%} of {peak / 1e9:,.0f} int8 GOP/s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=32)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().images, Path(scratch))
