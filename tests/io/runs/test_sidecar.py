import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from surefoot import InputError, Scores
from surefoot.estimate.result import ClassChange, Estimate, Evidence
from surefoot.io.images.examples import read_examples
from surefoot.io.paths import Skipped
from surefoot.io.runs import Run, check_images, read_run, replaced_images, sidecar, write_run
from surefoot.io.scores.files import read_scores
from surefoot.io.store.outputs import file_digest, sidecar_path

PATHS = ["a/1.jpg", "a/2.jpg", "b/1.jpg", "\udcff.jpg"]
EVIDENCE = Evidence(0.9, 0.5, None, None, (ClassChange("001", 0.5, 0.7),), (), "unchecked", "Why.")


def new_run(root, seed=0):
    for name in PATHS:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(name))
    logits = np.random.default_rng(seed).normal(size=(4, 2)).astype(np.float32)
    columns = {
        "reviewed": np.array([True, False, False, False]),
        "camera": np.array(["a", "a", "b", ""], object),
        "capture_time": np.array(["2024-05-31T23:59:01", "NaT", "NaT", "NaT"], "M8[s]"),
        "box": np.full((4, 4), 0.25, np.float32),
    }
    return Run(
        root,
        PATHS,
        Scores.from_logits(logits, ["001", "=1+1"]),
        {"examples": {"path": [str(root / PATHS[0])]}},
        [Skipped("c.avi", "a video")],
        [1],
        Estimate(0.8, 0.5, 0.9, EVIDENCE),
        columns,
        missed=Estimate(0.02, 0.01, 0.05),
        digests=[file_digest(root / name) for name in PATHS],
    )


def write(run, table):
    columns = {
        "path": [*PATHS[:3], "\\xff.jpg"],
        "label": [run.scores.classes[column] for column in run.scores.predictions],
        "confidence": run.scores.confidence.round(4),
    }
    return write_run(run, columns, table)


@pytest.fixture
def run(tmp_path):
    return new_run(tmp_path / "project/photos")


@pytest.fixture
def table(run):
    return write(run, run.root.parent / "p.csv")


def edit(table):
    """Swap the label of the second row."""
    lines = table.read_text().splitlines()
    path, label, confidence = lines[2].split(",")
    lines[2] = f"{path},{'001' if label != '001' else '=1+1'},{confidence}"
    table.write_text("\n".join(lines))
    return table.read_text()


def test_a_run_comes_back_as_it_was(run, table):
    back = read_run(table)
    for name in ("root", "paths", "settings", "skipped", "label_next", "accuracy", "missed"):
        assert getattr(back, name) == getattr(run, name)
    assert (back.digests, back.fingerprint, back.edited) == (run.digests, run.fingerprint, False)
    np.testing.assert_equal(back.columns, run.columns)
    assert back.labelled.tolist() == [True, False, False, False]


def test_format_1_opens_whole(run, tmp_path):
    record = {
        "format_version": 1,
        "folder": str(tmp_path),
        "root": str(run.root),
        "paths": PATHS,
        "settings": {"method": "auto"},
        "skipped": [{"path": "c.cr2", "reason": "RAW"}],
        "label_next": [2],
        "estimated_accuracy": {"value": 0.8, "low": 0.5, "high": 0.9},
    }
    stored = np.frombuffer(json.dumps(record).encode(), np.uint8)
    table = write(run, tmp_path / "old.csv")
    np.savez(sidecar_path(table), logits=run.scores.logits, classes=run.scores.classes, run=stored)
    back = read_run(table)
    assert (back.accuracy, back.fingerprint) == (Estimate(0.8, 0.5, 0.9), run.fingerprint)
    assert (back.skipped, back.label_next) == ([Skipped("c.cr2", "RAW")], [2])
    assert not back.labelled.any()
    assert check_images(back) == []


def test_a_run_is_a_score_file_with_its_own_estimate_and_columns(run, table, tmp_path):
    (tmp_path / "y.csv").write_text("file,label\nD:\\photos\\b\\1.JPG,1\nD:\\other\\a\\1.jpg,1\n")
    for path in (table, sidecar_path(table)):
        file = read_scores(path)
        assert file.run.accuracy == run.accuracy
        assert file.column("capture_time") == ["2024-05-31T23:59:01", "", "", ""]
        assert file.partial_labels(tmp_path / "y.csv").tolist() == [-1, -1, 0, -1]


def test_nothing_is_left_if_the_table_fails(run, tmp_path):
    with pytest.raises(InputError, match="differ in length"):
        write_run(run, {"a": [1], "b": [1, 2]}, tmp_path / "out/p.csv")
    assert not list((tmp_path / "out").iterdir())


def test_a_missing_damaged_or_newer_sidecar_is_named(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sidecar, "FORMAT_VERSION", sidecar.FORMAT_VERSION + 1)
        table = write(run, tmp_path / "p.csv")
    path = sidecar_path(table)
    for spoil, cause in [
        (lambda: None, "newer"),
        (lambda: path.write_bytes(path.read_bytes()[:200]), "damaged"),
        (lambda: np.savez(path, logits=np.eye(2)), "damaged"),
        (path.unlink, "keep the two together"),
        (table.unlink, "not a file"),
    ]:
        spoil()
        with pytest.raises(InputError, match=cause):
            read_run(table)


def test_an_unedited_table_is_replaced_even_on_another_machine(run, table, monkeypatch, tmp_path):
    monkeypatch.setattr("surefoot.io.store.outputs.user_state_path", lambda name: tmp_path / "new")
    write(new_run(run.root, seed=1), table)
    assert sorted(p.name for p in table.parent.iterdir()) == ["p.csv", "p.csv.run.npz", "photos"]


def test_an_edited_table_is_kept_with_its_sidecar(run, table, caplog):
    for name in ("p-edited.csv", "p-edited-2.csv"):
        corrected = edit(table)
        assert write(run, table) == table
        assert table.with_name(name).read_text() == corrected
        assert read_run(table.with_name(name)).edited
        assert name in caplog.text


@pytest.mark.parametrize("held", ["p.csv", "p.csv.run.npz"])
@pytest.mark.parametrize("edited", [False, True])
def test_a_result_is_saved_beside_a_file_that_is_open(run, table, hold_open, held, edited):
    before = edit(table) if edited else table.read_text()
    hold_open(table.with_name(held))
    second = new_run(run.root, seed=1)
    written = write(second, table)
    assert written.name == "p-new.csv"
    assert read_run(written).fingerprint == second.fingerprint
    assert (table.read_text(), read_run(table).fingerprint) == (before, run.fingerprint)


def test_a_table_from_another_run_is_noticed(run, table, tmp_path):
    shutil.copy(write(new_run(run.root, seed=1), tmp_path / "other.csv"), table)
    with pytest.raises(InputError, match="different runs"):
        read_run(table)
    table.write_text("path,label\nx.jpg,001\n")
    with pytest.raises(InputError, match="different runs"):
        read_run(table)


def test_a_table_that_a_spreadsheet_saved_is_still_the_runs_own(run, table):
    rows = [
        f"{PATHS[row]};x;{run.scores.confidence[row]:.2f}".replace(";0.", ";0,") for row in (2, 0)
    ]
    table.write_text("\n".join(["path;label;confidence", *rows]))
    assert read_run(table).edited


def test_a_copied_project_uses_its_own_images(run, table, tmp_path):
    copy = shutil.copytree(table.parent, tmp_path / "copy", copy_function=shutil.copyfile)
    back = read_run(copy / "p.csv")
    assert (back.root, check_images(back)) == (copy / "photos", [])
    assert back.settings["examples"]["path"] == [str(copy / "photos" / PATHS[0])]
    for name in PATHS:
        (copy / "photos" / name).write_bytes(b"another card")
    assert replaced_images(read_run(copy / "p.csv")) == PATHS
    for name in PATHS:
        (copy / "photos" / name).unlink()
    assert read_run(copy / "p.csv").root == run.root


def test_a_project_from_windows_finds_its_images(run, table):
    arrays = dict(np.load(sidecar_path(table)))
    record = json.loads(arrays["run"].tobytes()) | {"folder": "C:\\x", "root": "C:\\x\\photos"}
    np.savez(
        sidecar_path(table), **arrays | {"run": np.frombuffer(json.dumps(record).encode(), "u1")}
    )
    assert read_run(table).root == run.root


def test_other_photos_at_a_runs_paths_are_named(run, table, caplog):
    (run.root / "a/1.jpg").write_bytes(b"A/1.JPG")
    os.utime(run.root / "a/1.jpg", (1, 1))
    assert [item.path for item in check_images(read_run(table))] == ["a/1.jpg"]
    assert "'a/1.jpg'" in caplog.text
    (run.root / "b/1.jpg").write_bytes(b"the next card")
    with pytest.raises(InputError, match=r"2 of this run's 4 .* 'a/1\.jpg', 'b/1\.jpg'"):
        check_images(read_run(table))


def test_a_corrected_table_serves_as_examples(run, table):
    edit(table)
    examples = read_examples(table)
    assert examples.paths[:3] == [str(run.root / name) for name in PATHS[:3]]
    assert {Path(path).parent.name for path in examples.unconfirmed} >= {"a", "b"}
    assert str(run.root / PATHS[1]) not in examples.unconfirmed


def test_a_run_without_files_has_no_digests(run, tmp_path):
    assert read_run(write(replace(run, digests=()), tmp_path / "p.parquet")).digests == []


def test_one_changed_file_in_the_sample_has_all_read(run, table, monkeypatch):
    monkeypatch.setattr("surefoot.io.runs.images.MAX_READ", 2)
    for name in PATHS:
        (run.root / name).write_bytes(os.fsencode(name).upper())
        os.utime(run.root / name, (1, 1))
    assert replaced_images(read_run(table)) == PATHS
