import os
import shutil

import numpy as np
import pytest

from surefoot import InputError
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.towers import ClipImageTower
from surefoot.io.images.folders import list_images


@pytest.fixture
def encoder(tiny_siglip, empty_cache):
    return Encoder([ClipImageTower(Checkpoint.resolve(tiny_siglip))], precision="int8")


def newly_encoded(encoder, paths):
    encoder.fresh.clear()
    encoder.encode(paths)
    return len(encoder.fresh)


def test_a_moved_folder_is_not_encoded_again(encoder, colours):
    assert newly_encoded(encoder, list_images(colours).paths) == 42
    moved = colours.rename(colours.with_name("moved"))
    assert newly_encoded(encoder, list_images(moved).paths) == 0


def test_a_replaced_file_is_encoded_again_though_size_and_time_match(encoder, colours, monkeypatch):
    monkeypatch.setattr("surefoot.encode.cache._SETTLED_SECONDS", -1)
    red, blue = (colours / f"train/{name}/0.png" for name in ("red", "blue"))
    file = colours / "photo.png"
    file.write_bytes(red.read_bytes().ljust(10_000, b"\0"))
    status, before = file.stat(), encoder.features([str(file)])["embedding"]
    file.write_bytes(blue.read_bytes().ljust(10_000, b"\0"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert newly_encoded(encoder, [str(file)]) == 1
    assert not np.allclose(encoder.features([str(file)])["embedding"], before)


def test_precisions_and_checkpoints_are_kept_apart(encoder, colours, tiny_clip):
    paths = list_images(colours / "train/red").paths
    other = Encoder([ClipImageTower(Checkpoint.resolve(tiny_clip))], precision="int8")
    for each in (encoder, Encoder(encoder.towers, precision="fp32"), other):
        assert newly_encoded(each, paths) == 4


def test_copies_are_encoded_once(encoder, colours):
    shutil.copytree(colours / "train/red", colours / "train/red/again")
    encoding = encoder.encode(list_images(colours / "train/red").paths)
    assert (len(encoding.rows), len(encoder.fresh)) == (8, 4)


def test_a_stream_gives_each_run_before_the_rest_is_encoded(encoder, colours):
    (colours / "test/blue/3.png").write_bytes(b"damaged")
    paths = list_images(colours).paths
    paths += [paths[3], paths[0], str(colours / "absent.png")]
    runs = encoder.stream(paths, 10)
    whole = next(runs)
    assert (len(whole.rows), list(whole.failures), len(encoder.fresh)) == (9, [3], 9)
    assert len(encoder.read(whole.digests)["embedding"]) == 9
    for run in runs:
        whole.extend(run)
    assert list(whole.failures) == [3, 42, 44]
    assert whole == encoder.encode(paths)


def test_damaged_engine_weights_are_written_again(encoder, colours, empty_cache):
    paths = list_images(colours / "train/red").paths
    before = encoder.features(paths)["embedding"]
    (weights,) = empty_cache.glob("engines/*/graph.bin")
    weights.write_bytes(bytes(weights.stat().st_size))
    (empty_cache / "features.sqlite").unlink()
    assert (Encoder(encoder.towers, precision="int8").features(paths)["embedding"] == before).all()


def test_a_corrupt_cache_says_what_to_do(encoder, colours, empty_cache):
    (empty_cache / "features.sqlite").write_bytes(b"rubbish" * 1000)
    with pytest.raises(InputError, match=r"features\.sqlite.*delete the file"):
        encoder.encode(list_images(colours).paths)
