"""Images a second, from files to features, beside `transformers` and the stock int8 engines.

python -m benchmarks.encoding [--images 32]
"""

import argparse
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import stock_engines
from benchmarks.encoder_waits import default_towers
from benchmarks.harness import DATA, best_seconds, print_table
from benchmarks.stock_engines import CORES
from benchmarks.usual_pipeline import Usual
from surefoot._utils.rows import unit
from surefoot.encode.encoder import Encoder
from surefoot.encode.graph import Graph, floats
from surefoot.encode.graph_engine import GraphEngine
from surefoot.encode.quiet_openvino import ops

# Operations in each tower's twelve layers: four projections, a fourfold MLP, and attention.
OPERATIONS = sum(12 * (24 * n * d * d + 4 * n * n * d) for n, d in [(196, 768), (257, 384)])


def peak_operations(size=1024, layers=100):
    """Operations a second in nothing but large int8 products, on every core."""
    graph = Graph((1,), np.uint8, weight_levels=127)
    one = ops.convert(graph.input, np.float32)
    planes, limits = ops.broadcast(one, [1, size, size, 1]), [floats(x) for x in (0, 1, 0, 1)]
    for _ in range(layers):
        weights = ops.constant(np.eye(size, dtype=np.int8)[..., None, None])
        weights = ops.convert(weights, np.float32) * floats(np.full((size, 1, 1, 1), 0.9))
        planes = ops.fake_quantize(planes, *limits, 256)
        planes = ops.convolution(planes, weights, [1, 1], [0, 0], [0, 0], [1, 1])
    graph.output("out", planes)
    engine, inputs = GraphEngine(graph, bfloat16=True, streams=CORES), np.ones((CORES, 1, 1), "u1")
    with ThreadPoolExecutor(CORES) as pool:
        seconds = best_seconds(lambda: list(pool.map(engine.run, inputs)))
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
    towers = default_towers()

    def rate(job, files=paths, repeats=2):
        job(files[:2])
        return len(files) / best_seconds(lambda: job(files), repeats=repeats, budget=4)

    def ours(some, precision="int8", view="embedding"):
        encoder = Encoder(some, precision=precision)
        return lambda files: encoder.temporary().features(files)[view]

    rates = {
        f"transformers fp32, SigLIP, batch {b}": rate(lambda files, b=b: usual.embed(files, b))
        for b in (1, 8, 32)
    }
    best = max(rates.values())
    exact, cosines = usual.embed(paths, 8), {}
    for name, embed in {
        "stock ONNX Runtime int8, SigLIP": stock_engines.onnx_runtime(usual, folder),
        "stock OpenVINO int8, SigLIP": stock_engines.open_vino(usual, paths[:8]),
        "Surefoot, SigLIP": ours(towers[:1]),
    }.items():
        rates[name] = rate(embed)
        cosines[name] = f"{np.sum(unit(np.array(embed(paths))) * exact, axis=1).mean():.3f}"
    rates["Surefoot, DINOv2"] = rate(ours(towers[1:], view="ssl"))
    rates["Surefoot, both (the default)"] = default = rate(ours(towers))
    for precision in ("mixed", "fp32"):
        rates[f"Surefoot, both, {precision}"] = rate(ours(towers, precision))
    large = large_copies(paths[:12], folder)
    megabytes = Path(large[0]).stat().st_size / 1e6
    rates[f"Surefoot, both, 12-megapixel JPEGs of {megabytes:.1f} MB"] = rate(ours(towers), large)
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
