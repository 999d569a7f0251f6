import subprocess
import sys

import numpy as np
import pytest

from surefoot import InputError
from surefoot._utils.part import Part
from surefoot.io.store import parts
from surefoot.io.store.atomic import FileInUse, atomic_path
from surefoot.io.store.outputs import check_output
from surefoot.io.tables.arrays import write_npy
from surefoot.io.tables.files import rewrite_table, write_table


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("surefoot.io.store.outputs.user_state_path", lambda name: tmp_path / name)
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda path, n: write_table({"a": [n]}, path)),
        ("a.npy", lambda path, n: write_npy(path, [np.array([n])], 1)),
        ("a.cal", lambda path, n: parts.save_file(Part("x", {"n": n}), path)),
    ],
)
def test_an_unedited_output_is_simply_replaced(folder, name, write):
    for number in (1, 2):
        check_output(folder / name)
        write(folder / name, number)
    assert [path.name for path in folder.iterdir()] == [name]


def test_labels_edits_and_inputs_are_refused_before_the_work(folder):
    rewrite_table({"label": ["fox"]}, folder / "labels.csv")
    for name in ("edited.csv", "input.csv"):
        write_table({"a": [1]}, folder / name)
    (folder / "edited.csv").write_text("a\n2\n")
    (folder / "index.html").write_text("<title>My site</title>")
    for name in ("labels.csv", "edited.csv", "index.html"):
        with pytest.raises(InputError, match="may hold labels or other work"):
            check_output(folder / name)
    with pytest.raises(InputError, match="also reads it"):
        check_output(folder / "input.csv", [None, folder / "." / "input.csv"])


def test_a_file_that_appears_during_the_work_is_kept(folder):
    (folder / "a.csv").write_text("mine")
    write_table({"a": [1]}, folder / "a.csv")
    assert contents(folder) == {"a.csv": "a\n1\n", "a-edited.csv": "mine"}


@pytest.mark.parametrize("name", ["model.json", "checkpoint-500", "notes.txt"])
def test_another_tools_folder_is_no_place_for_a_model(folder, name):
    (folder / name).write_text('{"format_version": 1, "modelTopology": {}}')
    with pytest.raises(InputError, match="holds other files"):
        parts.save_folder(Part("x"), folder)


def test_a_result_outlives_a_file_that_is_open(folder, hold_open):
    (folder / "a.csv").write_text("open")
    hold_open(folder / "a.csv")
    with pytest.raises(FileInUse, match=r"saved as a-new\.csv"):
        write_table({"a": [1]}, folder / "a.csv")
    with pytest.raises(FileInUse):
        rewrite_table({"a": [2]}, folder / "a.csv")
    assert contents(folder) == {"a.csv": "open", "a-new.csv": "a\n1\n"}


def test_the_scratch_of_a_killed_run_is_removed_but_not_that_of_a_live_one(folder):
    program = (
        "import os, sys; from surefoot.io.store.atomic import atomic_path\n"
        "with atomic_path(sys.argv[1]) as scratch: scratch.write_text('half'); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", program, folder / "dead.csv"], timeout=60, check=False)
    assert "half" in contents(folder).values()
    with atomic_path(folder / "live.csv") as scratch:
        scratch.write_text("whole")
        write_table({"a": [1]}, folder / "next.csv")
    assert contents(folder) == {"live.csv": "whole", "next.csv": "a\n1\n"}
