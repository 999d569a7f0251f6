"""Machines other than this one, as far as mocks can show them."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch

from surefoot import InputError
from surefoot._utils.rows import unit
from surefoot.encode import hardware
from surefoot.encode.cache import Cache
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.runtime import Runtime
from surefoot.encode.text import TextSide
from surefoot.encode.torch_engine import TorchEngine
from surefoot.encode.towers import ClipImageTower

pytestmark = pytest.mark.usefixtures("empty_cache")
PIXELS = np.random.default_rng(0).integers(0, 256, (11, 32, 32, 3), np.uint8)


@pytest.fixture
def tower(tiny_siglip):
    return ClipImageTower(Checkpoint.resolve(tiny_siglip))


@pytest.mark.parametrize(("system", "node"), [("win32", None), ("linux", "dxg")])
def test_windows_notices_a_gpu_that_comes_or_goes(system, node, tmp_path, monkeypatch):
    (tmp_path / str(node)).touch()
    monkeypatch.setattr(hardware, "_DEVICES", tmp_path)
    monkeypatch.setattr(hardware, "_torch_has_gpu_code", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr("sys.platform", system)
    for present, device in ((False, "cpu"), (True, "cuda"), (False, "cpu")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda present=present: present)
        assert Runtime.choose().device == device


@pytest.mark.parametrize(("machine", "precision"), [("AMD64", "int8"), ("aarch64", "fp32")])
def test_int8_is_chosen_only_where_it_is_faster(machine, precision, monkeypatch):
    monkeypatch.setattr(hardware, "accelerator", lambda: None)
    monkeypatch.setattr("platform.machine", lambda: machine)
    assert Runtime.choose().precision == precision


def test_the_kind_of_pytorch_build_is_read_from_its_files():
    assert hardware._torch_has_gpu_code() == bool(torch.version.cuda or torch.version.hip)


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory (")],
)
def test_a_full_gpu_takes_smaller_batches(tower, error):
    engine, sizes, room = TorchEngine(tower, "cpu", half=False), [], 3
    expected = engine.run(PIXELS)

    def allocate(module, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > room:
            raise error

    engine._module.register_forward_pre_hook(allocate)
    found = engine.run(PIXELS)
    assert sizes == [11, 5, 2, 2, 2, 2, 2, 1]
    assert all(np.allclose(found[view], expected[view], atol=1e-5) for view in expected)
    room = 0
    with pytest.raises(InputError, match="too little free memory"):
        engine.run(PIXELS)


def test_pytorch_stands_in_where_openvino_has_no_wheel(tower, tmp_path, monkeypatch):
    def features(precision):
        images = Encoder([tower], precision=precision).features(list(PIXELS))["embedding"]
        return unit(np.vstack([images, TextSide(tower.checkpoint).embed(["fox", "red deer"])]))

    expected = features("fp32")
    monkeypatch.setenv("SUREFOOT_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr(hardware, "has_openvino", lambda: False)
    monkeypatch.setattr(hardware, "accelerator", lambda: None)
    monkeypatch.delattr("surefoot.encode.graph_engine.GraphEngine.run")
    assert Runtime.choose() == Runtime("cpu", "fp32")
    for precision in ("auto", "int8"):  # a saved model may ask for the second
        assert np.allclose(features(precision), expected, atol=2e-3)


def test_the_cache_leaves_the_log_that_a_network_folder_cannot_hold(empty_cache):
    def journal():
        with closing(sqlite3.connect(empty_cache / "features.sqlite")) as db:
            return db.execute("PRAGMA journal_mode").fetchone()[0]

    with Cache() as cache:
        cache.remember("answer", lambda: 42)
    assert journal() == "delete"
    with closing(sqlite3.connect(empty_cache / "features.sqlite")) as older_release:
        older_release.execute("PRAGMA journal_mode = WAL")
        older_release.execute("SELECT * FROM views").fetchall()
        with Cache() as cache:
            assert cache.remember("answer", lambda: 0) == 42
    with Cache() as cache:
        assert cache.remember("answer", lambda: 0) == 42
    assert journal() == "delete"
