"""Whole processes that are killed, interrupted, doubled or starved of disk."""

import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import numpy as np
import pytest
from PIL import Image

IMAGES = 400
LIMIT = 300  # seconds


@pytest.fixture
def start(colours, tiny_siglip, empty_cache, cli, monkeypatch):
    """Starts the main job on images that are new to the cache, whose engine is ready."""
    monkeypatch.chdir(colours)
    options = ["--examples", "train", "--model", str(tiny_siglip), "--ssl", "none", "--json"]
    assert cli("classify", "test", *options, "-o", "earlier.csv").code == 0
    (colours / "many").mkdir()
    for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(IMAGES, 4, 4, 3))):
        Image.fromarray(pixels.astype(np.uint8)).resize((600, 600)).save(f"many/{index}.jpg")

    def start(output="out.csv", images="many", python=(), **popen):
        command = [sys.executable, *python, "-m", "surefoot", "classify", images, "-o", output]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command + options, **pipes, **popen)

    start.here = lambda output: cli("classify", "many", *options, "-o", output).json
    return start


def cached(cache):
    with closing(sqlite3.connect(cache / "features.sqlite", timeout=60)) as db:
        return db.execute("SELECT count(DISTINCT digest) FROM vectors").fetchone()[0]


def wait_for_more(cache, process, count):
    before = cached(cache)
    while cached(cache) < before + count:
        assert process.poll() is None, process.communicate(timeout=LIMIT)
        time.sleep(0.005)


def from_nothing(start, colours, monkeypatch):
    monkeypatch.setenv("SUREFOOT_CACHE", str(colours / "other cache"))
    start.here("clean.csv")
    return (colours / "clean.csv").read_bytes()


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes(start, colours, empty_cache, monkeypatch, stop, code):
    before, earlier = cached(empty_cache), (colours / "earlier.csv").read_bytes()
    process = start("earlier.csv", preexec_fn=lambda: signal.signal(2, signal.default_int_handler))
    wait_for_more(empty_cache, process, 40)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=LIMIT)[1]
    assert process.returncode == code
    assert (colours / "earlier.csv").read_bytes() == earlier
    missing = IMAGES - (cached(empty_cache) - before)
    assert start.here("out.csv")["encoded"] == missing > 0
    assert (colours / "out.csv").read_bytes() == from_nothing(start, colours, monkeypatch)


def test_kills_at_random_moments_lose_nothing(start, colours, monkeypatch):
    began = time.monotonic()
    start(images="test").communicate(timeout=LIMIT)
    duration, earlier = time.monotonic() - began, (colours / "out.csv").read_bytes()
    seen = set()
    for moment in random.Random(0).sample(range(30, 200), 5):
        process = start()
        with suppress(subprocess.TimeoutExpired):
            process.wait(duration * moment / 100)
        process.kill()
        process.communicate(timeout=LIMIT)
        seen.add((colours / "out.csv").read_bytes())
    start.here("out.csv")
    clean = from_nothing(start, colours, monkeypatch)
    assert (colours / "out.csv").read_bytes() == clean
    assert seen <= {earlier, clean}


def test_two_runs_share_the_cache(start, colours):
    for process in [start("a.csv"), start("b.csv")]:
        out, err = process.communicate(timeout=LIMIT)
        assert process.returncode == 0, err
        assert json.loads(out)["images"] == IMAGES
    assert (colours / "a.csv").read_bytes() == (colours / "b.csv").read_bytes()


def test_a_second_run_needs_no_pytorch(start):
    out, imports = start(images="test", python=["-X", "importtime"]).communicate(timeout=LIMIT)
    assert json.loads(out)["encoded"] == 0
    assert "numpy" in imports
    assert not {"torch", "transformers", "openvino"} & set(imports.split())


@pytest.mark.parametrize(("images", "room"), [("many", 60_000), ("test", 1_000)])
def test_a_full_disk_is_a_clear_error(start, colours, images, room):
    earlier = (colours / "earlier.csv").read_bytes()
    process = start(
        "earlier.csv",
        images,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, [room] * 2),
    )
    err = process.communicate(timeout=LIMIT)[1]
    assert (process.returncode, err.count("\n")) == (2, 1), err
    assert (colours / "earlier.csv").read_bytes() == earlier
    assert not list(colours.glob(".surefoot-*"))
    assert start.here("out.csv")["images"] == IMAGES


def test_a_cache_that_cannot_be_written_is_a_clear_error(start, colours):
    process = start(env=os.environ | {"SUREFOOT_CACHE": str(colours / "earlier.csv" / "cache")})
    assert "set SUREFOOT_CACHE" in process.communicate(timeout=LIMIT)[1]
    assert process.returncode == 2
