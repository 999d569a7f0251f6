import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from surefoot import Scores
from surefoot.estimate import Estimate
from surefoot.io.export.folders import sort_into_folders
from surefoot.io.images.capture_times import capture_times
from surefoot.io.runs import Run, write_run
from surefoot.io.store.outputs import file_digest
from surefoot.io.tables.files import write_table

PATHS = ["cam1/IMG_1.JPG", "cam2/IMG_1.JPG", "cam1_IMG_1.jpg"]


def photo(path, taken=None):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2030:01:01 00:00:00"  # an editor's
    if taken is not None:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 32), "red").save(path, exif=exif.tobytes())


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_nlink) for path in files
    }


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, taken in zip(
        PATHS, ["2024:05:31 23:59:01", "2024:06:01 00:00:02", None], strict=True
    ):
        photo(tmp_path / "photos" / path, taken)
    root, scores = tmp_path / "photos", Scores.from_logits(np.eye(3), ["001", "=1+1", "red fox"])
    digests = [file_digest(root / path) for path in PATHS]
    run = Run(root, PATHS, scores, {}, [], [], Estimate(0.5, 0, 1), digests=digests)
    columns = {
        "path": PATHS,
        "label": ["001", "001", "=1+1"],
        "confidence": [0.5, 0.75, 1.0],
        "unknown": [False, False, True],
        "label_next": [None, 1, None],
    }
    write_run(run, columns, "predictions.csv")
    return tmp_path / "predictions.csv"


def test_other_formats_get_typed_columns_and_exact_names(cli, table):
    assert cli("export", table, "-o", "out.jsonl", "--capture-time", "--json").json["timed"] == 2
    rows = list(map(json.loads, table.with_name("out.jsonl").read_text().splitlines()))
    assert list(rows[1].values()) == [PATHS[1], "001", 0.75, False, 1, "2024-06-01 00:00:02"]
    assert list(rows[2].values()) == [PATHS[2], "=1+1", 1.0, True, None, None]
    assert cli("export", table, "-o", "out.parquet").code == 0
    assert pd.read_parquet("out.parquet")["confidence"].tolist() == [0.5, 0.75, 1.0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
def test_capture_time_in_each_format(tmp_path, suffix):
    photo(tmp_path / f"a.{suffix}", "2024:02:29 05:06:07")
    assert list(map(str, capture_times(tmp_path, [f"a.{suffix}"]))) == ["2024-02-29 05:06:07"]


@pytest.mark.parametrize("taken", ["0000:00:00 00:00:00", "    :  :     :  :  ", "", "2024:02:29"])
def test_an_unset_clock_or_a_bad_file_gives_no_time(tmp_path, taken):
    photo(tmp_path / "a.jpg", taken)
    (tmp_path / "b.jpg").write_text("not an image")
    assert capture_times(tmp_path, ["a.jpg", "b.jpg", "gone.jpg"]) == [None] * 3


@pytest.mark.parametrize("copy", [[], ["--copy"]])
def test_folders_hold_every_image_and_leave_the_originals(cli, table, copy):
    photos, out = table.with_name("photos"), table.with_name("sorted")
    before = snapshot(photos)
    assert cli("export", table, "--folders", out, *copy).code == 0
    made = {path.relative_to(out).as_posix(): path for path in out.glob("*/*")}
    assert sorted(made) == ["001/cam1_IMG_1.JPG", "001/cam2_IMG_1.JPG", "=1+1/cam1_IMG_1 (2).jpg"]
    assert made["001/cam2_IMG_1.JPG"].read_bytes() == (photos / PATHS[1]).read_bytes()
    assert {path.is_symlink() for path in made.values()} == {not copy}
    shutil.rmtree(out)
    assert snapshot(photos) == before


def test_any_class_name_makes_one_folder_inside(tmp_path):
    photo(tmp_path / "photos" / "a.jpg")
    labels = ["..", "../up", str(tmp_path / "elsewhere"), "a/b", "a_b", "A_B", "CON", "", "é" * 300]
    sort_into_folders(tmp_path / "photos", ["a.jpg"] * len(labels), labels, tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "photos"]
    folders = {path.parent.name.lower() for path in tmp_path.glob("out/*/*.jpg")}
    assert len(folders) == len(labels)
    assert "con" not in folders


def test_a_missing_image_is_listed(cli, table):
    (table.with_name("photos") / PATHS[0]).unlink()
    skipped = cli("export", table, "--folders", "out", "--json").json["skipped"]
    assert [item["path"] for item in skipped] == PATHS[:1]


def test_a_copy_that_fails_leaves_nothing(cli, table, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copy2", full)
    before = set(table.parent.iterdir())
    assert cli("export", table, "--folders", "out", "--copy").code == 2
    assert set(table.parent.iterdir()) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--folders photos", "in use"),
        ("--folders photos/sorted", "twice"),
        ("-o predictions.csv", "also reads it"),
        ("--capture-time", "needs -o"),
        ("", "Give -o"),
        ("--format records", "needs -o"),
        ("--format camtrapR -o r.csv", "camtrap-dp"),
        ("-o r.csv --independence 5", "need --format"),
        ("--format megadetector -o predictions.csv.run.npz", "Give a new name"),
    ],
)
def test_refusals_change_nothing(cli, table, options, cause):
    before = snapshot(table.parent)
    outcome = cli("export", table, *options.split())
    assert (outcome.code, cause in outcome.err) == (2, True)
    assert snapshot(table.parent) == before


def test_a_retyped_label_stays_one_class(cli, table):
    write_table({"path": PATHS, "label": ["Red Fox", "red_fox ", "badger"]}, "edited.csv")
    shutil.copyfile("edited.csv", table)
    assert cli("export", table, "--folders", "out", "-o", "out.csv").code == 0
    assert sorted(path.name for path in table.with_name("out").iterdir()) == ["badger", "red fox"]
    assert pd.read_csv("out.csv")["label"].tolist() == ["red fox", "red fox", "badger"]


def test_another_photo_at_a_path_is_named_and_left_out(cli, table):
    photo(table.with_name("photos") / PATHS[0], "2025:01:01 00:00:00")
    result = cli(
        "export", table, "--folders", "out", "-o", "t.csv", "--capture-time", "--json"
    ).json
    assert ([item["path"] for item in result["skipped"]], result["timed"]) == (PATHS[:1], 1)
    assert len(list(table.parent.glob("out/*/*"))) == 2
