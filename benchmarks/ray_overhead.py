"""The same images encoded here, and on a two-node Ray cluster that shares this machine's cores.

python -m benchmarks.ray_overhead [IMAGES]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.encoder_waits import default_towers
from benchmarks.harness import DATA, print_table
from surefoot.encode.encoder import Encoder
from surefoot.io.images.folders import list_images

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from local_cluster import two_nodes

count = int(sys.argv[1]) if sys.argv[1:] else 512
paths = list_images(DATA / "images/eurosat/test").paths[:count]
with tempfile.TemporaryDirectory() as cache:
    os.environ["SUREFOOT_CACHE"] = cache
    towers = default_towers()

    def row(name, address):
        for file in Path(cache).glob("features.sqlite*"):
            file.unlink()
        began = time.perf_counter()
        encoded = len(Encoder(towers, ray=address).encode(paths).fresh)
        return [name, encoded, f"{time.perf_counter() - began:.1f}"]

    local = row("Local", None)
    with two_nodes() as address:
        print_table(["Where", "Images", "Seconds"], [local, row("Ray", address)])
