import csv
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from recipes.__main__ import gather
from recipes.data import sampling, sources
from recipes.data.sampling import Photo
from recipes.manifest import IMAGE_SETS


def rows(table):
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("seed", range(3))
def test_a_split_keeps_groups_apart_runs_whole_and_the_class_mix(seed):
    rng = random.Random(seed)
    labels = rng.choices("abc", [80, 15, 5], k=1000)
    photos = [
        Photo(Path(f"{run}-{frame}"), label, f"site {run // 10}", str(run))
        for run, label in enumerate(labels)
        for frame in range(4)
    ]
    train, test = sampling.split(photos, random.Random(seed))
    assert (train, test) == sampling.split(photos[::-1], random.Random(seed))
    assert not {photo.group for photo in train} & {photo.group for photo in test}
    assert Counter(photo.label for photo in train) == dict.fromkeys("abc", 24)
    assert set(Counter(photo.run for photo in test).values()) == {4}
    assert np.mean([photo.label == "a" for photo in test]) == pytest.approx(0.8, abs=0.1)


def test_the_manifest_pins_what_it_builds_and_counts_what_it_is_given(shared_data):
    for entry in IMAGE_SETS.values():
        if entry.reader:
            assert callable(getattr(sources, entry.reader))
            assert len(entry.commit) == 40
        else:
            folder = shared_data / "images" / entry.name
            assert [len(list(folder.glob(f"{s}/*/*"))) for s in ("train", "test")] == entry.size


def write_tiles(clone):
    for index, kind in enumerate(["Free", "Crack"] * 6):
        (clone / f"MT_{kind}/Imgs").mkdir(parents=True, exist_ok=True)
        for exposure in range(8):
            name = f"MT_{kind}/Imgs/exp{exposure}_num_{1000 * index + 20 * exposure}.jpg"
            Image.new("L", (8, 8), 20 * index + exposure).save(clone / name)


def write_clips(clone):
    (clone / "data/pocus_videos/convex").mkdir(parents=True)
    lines = ["Filename,Label,Source ID,Patient ID / Name"]
    for index, label in enumerate(["regular", "COVID-19"] * 6):
        lines.append(f"clip{index},{label},1,{index}")
        with av.open(clone / f"data/pocus_videos/convex/clip{index}.avi", "w") as video:
            stream = video.add_stream("mpeg4", rate=10, width=16, height=16)
            for frame in range(32):
                image = Image.new("RGB", (16, 16), (8 * frame, 20 * index, 0))
                video.mux(stream.encode(av.VideoFrame.from_image(image)))
            video.mux(stream.encode())
    (clone / "data/dataset_metadata.csv").write_text("\n".join(lines))


@pytest.mark.usefixtures("offline")
@pytest.mark.parametrize(
    ("name", "write"), [("magnetic_tiles", write_tiles), ("lung_ultrasound", write_clips)]
)
def test_a_clone_becomes_a_set_with_features(name, write, tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.setattr("surefoot.encode.checkpoint.DEFAULT_CHECKPOINT", str(tiny_siglip))
    write(tmp_path / "sources" / name)
    gather(replace(IMAGE_SETS[name], size=[48, 48]), tmp_path / "nothing", tmp_path)

    folder = tmp_path / "images" / name
    with np.load(tmp_path / "features" / f"{name}.npz") as stored:
        labels = dict(zip(stored["paths"], stored["classes"][stored["labels"]], strict=True))
        assert {len(stored[view]) for view in ("siglip", "layer6", "dinov2")} == {96}
        assert len(stored["text"]) == 2
    assert {row["path"] for row in rows(folder / "metadata.csv")} == set(labels)
    examples = rows(folder / "shots-4-seed-1.csv")
    assert list(Counter(row["label"] for row in examples).values()) == [4, 4]
    assert all(labels[r["path"]] == r["label"] and r["path"].startswith("train/") for r in examples)

    with pytest.raises(SystemExit, match="the manifest says"):
        gather(IMAGE_SETS[name], tmp_path / "nothing", tmp_path)
