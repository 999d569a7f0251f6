import os
import signal
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import local_cluster
import pytest
from safetensors.numpy import load

from surefoot.encode import cluster
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.pictures import identify
from surefoot.encode.pipeline import Request
from surefoot.encode.towers import ClipImageTower
from surefoot.io.images.folders import list_images

pytestmark = pytest.mark.skipif(
    not (find_spec("ray") and Path("/proc").is_dir()), reason="needs the ray extra, on Linux"
)


def our_workers():
    """Only this test's cluster descends from this process."""
    parents, workers = {}, []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[process.name] = (process / "stat").read_text().rpartition(")")[2].split()[1]
            if b"_Worker" in (process / "cmdline").read_bytes():
                workers.append(process.name)
    return [int(pid) for pid in workers if parents.get(parents[pid]) == str(os.getpid())]


def test_two_nodes_give_the_local_result_though_a_worker_is_killed(
    tiny_siglip, colours, empty_cache, monkeypatch
):
    monkeypatch.setattr(cluster, "IMAGES_PER_TASK", 1)
    (colours / "text.jpg").write_text("hello")
    paths = list_images(colours).paths
    local = Encoder([ClipImageTower(Checkpoint.resolve(tiny_siglip))], precision="int8")
    expected = local.encode(paths)
    expected_views = local.read(expected.digests)
    (empty_cache / "features.sqlite").unlink()

    arrived, killed, run = [], [], cluster.encode_on_ray

    def run_and_kill(*arguments):
        for result in run(*arguments):
            if not arrived:
                killed.append(our_workers()[0])
                os.kill(killed[0], signal.SIGKILL)
            arrived.append(result.digest)
            yield result

    monkeypatch.setattr(cluster, "encode_on_ray", run_and_kill)
    with local_cluster.two_nodes() as address:
        remote = Encoder(local.towers, precision="int8", ray=address)
        assert remote.encode(paths) == expected
    assert killed
    assert len(set(arrived)) == len(arrived) == len(paths)
    assert all((x == expected_views[v]).all() for v, x in remote.read(expected.digests).items())


def test_a_worker_never_opens_the_cache(tiny_siglip, colours, monkeypatch):
    import pyarrow
    from ray.cloudpickle import dumps, loads

    encoder = Encoder([ClipImageTower(Checkpoint.resolve(tiny_siglip))], precision="int8")
    (picture,) = identify([colours / "train/red/0.png"])
    expected = encoder.features([picture])["embedding"]
    monkeypatch.setattr("sqlite3.connect", None)
    worker = cluster._Worker(loads(dumps(encoder.towers)), encoder.runtime)
    (row,) = worker(pyarrow.table({"request": [dumps(Request(picture, (0,)))]})).to_pylist()
    assert (load(row["views"])["embedding"].astype("f2") == expected).all()
