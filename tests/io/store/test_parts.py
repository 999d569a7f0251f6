import json

import numpy as np
import pytest

from surefoot import InputError
from surefoot._utils.part import Part
from surefoot.io.store import parts
from surefoot.io.store.atomic import atomic_path

PART = Part(
    "outer", {"a": [1, "é"]}, {"x": np.eye(3)[::-1]}, {"in": Part("inner", {}, {"x": np.arange(2)})}
)


def test_a_part_comes_back_whole(tmp_path):
    parts.save_folder(PART, tmp_path / "model")
    parts.save_file(PART, tmp_path / "one")
    for loaded in (parts.load_folder(tmp_path / "model"), parts.load_file(tmp_path / "one")):
        assert (loaded.kind, loaded.settings) == (PART.kind, PART.settings)
        assert (loaded.arrays["x"] == PART.arrays["x"]).all()
        assert loaded.parts["in"].arrays["x"].tolist() == [0, 1]


def test_a_newer_format_is_refused(tmp_path):
    parts.save_folder(PART, tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        parts.load_folder(tmp_path)


@pytest.mark.parametrize("pattern", ["model.json", "arrays-*"])
def test_damage_is_noticed(tmp_path, pattern):
    parts.save_folder(PART, tmp_path)
    (file,) = tmp_path.glob(pattern)
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match="damaged"):
        parts.load_folder(tmp_path)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        parts.save_folder(PART, tmp_path)


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.csv", "old")]
