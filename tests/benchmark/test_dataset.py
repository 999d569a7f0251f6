from collections import Counter

import pytest

from surefoot.benchmark.dataset import Dataset
from surefoot.errors import InputError


def test_draws_are_balanced_nested_and_fixed_by_the_seed(colours):
    data = Dataset.open(colours)
    one, three = data.examples(1, 0), data.examples(3, 0)
    assert Counter(three.labels) == dict.fromkeys(data.classes, 3)
    assert all(f"train/{y}/" in path for path, y in zip(three.paths, three.labels, strict=True))
    assert set(one.paths) < set(three.paths)
    assert three == data.examples(3, 0) != data.examples(3, 1)


def test_a_draw_does_not_depend_on_where_the_folder_lies(colours, tmp_path):
    before = Dataset.open(colours).examples(2, 5).paths
    after = Dataset.open(colours.rename(tmp_path / "moved")).examples(2, 5).paths
    assert [path.replace("/colours/", "/moved/") for path in before] == after


def test_zero_shots_keep_the_classes_and_a_small_class_gives_all_it_has(colours):
    data = Dataset.open(colours)
    assert (data.examples(0, 0).paths, data.examples(0, 0).classes) == ([], data.classes)
    assert sorted(data.examples(99, 0).paths) == sorted(data.train.paths)


def test_a_shot_file_replaces_its_draw_only(colours):
    (colours / "shots-1-seed-0.csv").write_text("path,label,group\ntrain/red/2.png,red,north\n")
    data = Dataset.open(colours)
    fixed = data.examples(1, 0)
    assert (fixed.paths, fixed.groups) == ([str(colours / "train/red/2.png")], ["north"])
    assert fixed.classes == data.classes
    assert len(data.examples(1, 1).paths) == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [("train/../test/red/2.png,red", "names the test image"), ("train/red/2.png,rde", "'rde'")],
)
def test_a_bad_shot_file_is_refused(colours, row, message):
    (colours / "shots-1-seed-0.csv").write_text(f"path,label\n{row}\n")
    with pytest.raises(InputError, match=message):
        Dataset.open(colours).examples(1, 0)


def test_the_template_is_the_users_then_the_sets_then_the_default(colours):
    assert Dataset.open(colours).template == "a photo of a {}."
    (colours / "set.json").write_text('{"template": "a {} tile"}', encoding="utf-8-sig")
    assert Dataset.open(colours).template == "a {} tile"
    assert Dataset.open(colours, "{} paint").template == "{} paint"


@pytest.mark.parametrize("content", ["", "{", "[]", '{"Template": "{}"}', '{"template": 3}'])
def test_a_bad_set_file_is_named(colours, content):
    (colours / "set.json").write_text(content)
    with pytest.raises(InputError, match=r"set\.json"):
        Dataset.open(colours)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("test", "val", "needs a test/ folder"),
        ("train", "training", "no train/ folder"),
        ("test/red", "test/pink", "classes that train/ lacks: 'pink'"),
    ],
)
def test_a_bad_layout_is_named(colours, old, new, message):
    (colours / old).rename(colours / new)
    with pytest.raises(InputError, match=message):
        Dataset.open(colours)
