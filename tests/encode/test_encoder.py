import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from surefoot import InputError
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.graph_engine import GraphEngine
from surefoot.encode.pictures import identify
from surefoot.encode.towers import ClipImageTower, DinoTower
from surefoot.io.images.folders import list_images


@pytest.fixture
def encoder(tiny_siglip, empty_cache):
    return Encoder([ClipImageTower(Checkpoint.resolve(tiny_siglip))], precision="int8")


def newly_encoded(encoder, paths):
    return len(encoder.encode(paths).fresh)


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
    assert (len(encoding.rows), len(encoding.fresh)) == (8, 4)


def test_a_stream_gives_each_run_before_the_rest_is_encoded(encoder, colours):
    (colours / "test/blue/3.png").write_bytes(b"damaged")
    paths = list_images(colours).paths
    paths += [paths[3], paths[0], str(colours / "absent.png")]
    runs = encoder.stream(paths, 10)
    whole = next(runs)
    assert (len(whole.rows), list(whole.failures), len(encoder.cached(paths[:42]))) == (9, [3], 9)
    assert len(encoder.read(whole.digests)["embedding"]) == 9
    for run in runs:
        whole.extend(run)
    assert list(whole.failures) == [3, 42, 44]
    assert whole == encoder.encode(paths)


def test_an_image_has_the_same_features_in_any_form(encoder, colours):
    file = colours / "train/red/0.png"
    pixels = np.asarray(Image.open(file))
    forms = [str(file), file, file.read_bytes(), Image.open(file), pixels, pixels / 255]
    expected = encoder.features(forms[:1])["embedding"]
    for form in forms:
        assert (encoder.temporary().features([form])["embedding"] == expected).all()


def test_what_is_no_image_is_named(encoder):
    failures = encoder.encode([b"text", np.zeros((3, 40, 40)), np.zeros((0, 4)), 7]).failures
    reasons = ["known format", "shape (3, 40, 40)", "empty", "int is not an image"]
    assert all(reason in failures[row] for row, reason in enumerate(reasons))


def test_a_temporary_encoder_leaves_nothing_in_the_cache(encoder, colours):
    paths, twin = list_images(colours / "train/red").paths, encoder.temporary()
    assert len(twin.read(twin.encode(paths).digests)["embedding"]) == 4
    assert (twin.cached(paths), encoder.cached(paths)) == (paths, [])


def test_a_crop_is_made_only_if_the_cache_lacks_it(encoder, colours):
    (whole,), made = identify([colours / "train/red/0.png"]), []

    def crop(box):
        return whole.derived(box, lambda side: made.append(box) or whole.load(None).crop(box))

    for _ in range(2):
        views = encoder.features([crop((0, 0, 20, 20)), crop((9, 9, 30, 30))])["embedding"]
    assert sorted(made) == [(0, 0, 20, 20), (9, 9, 30, 30)]
    expected = encoder.features([whole.load(None).crop((0, 0, 20, 20))])["embedding"]
    assert (views[:1] == expected).all()


def test_only_the_missing_towers_run(encoder, colours, tiny_dino, monkeypatch):
    paths, dino = list_images(colours / "train/red").paths, DinoTower(Checkpoint.resolve(tiny_dino))
    Encoder([dino], precision="int8").encode(paths[:3])
    run, ran = GraphEngine.run, []
    monkeypatch.setattr(GraphEngine, "run", lambda *given: ran.append(run(*given)) or ran[-1])
    Encoder([*encoder.towers, dino], precision="int8").encode(paths)
    assert sorted("ssl" in views for views in ran) == [False] * 4 + [True]


def test_threads_share_one_engine(encoder, colours, monkeypatch):
    paths, start, loads = list_images(colours).paths, GraphEngine.__init__, []
    monkeypatch.setattr(GraphEngine, "__init__", lambda *a, **k: loads.append(start(*a, **k)))
    with ThreadPoolExecutor(6) as pool:
        rows = list(pool.map(lambda path: encoder.features([path])["embedding"], paths))
    other = Encoder(encoder.towers, precision="int8").temporary()
    assert (np.vstack(rows) == other.features(paths)["embedding"]).all()
    assert len(loads) <= 1


def test_a_corrupt_cache_says_what_to_do(encoder, colours, empty_cache):
    (empty_cache / "features.sqlite").write_bytes(b"rubbish" * 1000)
    with pytest.raises(InputError, match=r"features\.sqlite.*delete the file"):
        encoder.encode(list_images(colours).paths)
