import shutil

import pytest

from surefoot.errors import InputError
from surefoot.train.dataset import load_dataset
from surefoot.train.network import preprocessing_for
from surefoot.train.recipe import Recipe


def load(root, **options):
    return load_dataset(root, preprocessing_for(Recipe()), **options)


def test_copies_of_a_picture_never_lie_on_both_sides(colours):
    for path in list((colours / "train").glob("*/*")):
        shutil.copy(path, path.with_stem(path.stem + " copy"))
    data = load(colours, validation=0.5)
    train, held = (
        {data.pixels[r].tobytes() for r in rows} for rows in (data.train, data.validation)
    )
    assert len(train) == len(held) == 6
    assert not train & held
    assert sorted([*data.train, *data.validation, *data.test]) == list(range(54))


def test_a_class_of_one_image_is_trained_on(colours):
    for path in list((colours / "train" / "red").iterdir())[1:]:
        path.unlink()
    data = load(colours)
    assert data.classes.index("red") in data.labels[data.train]


def test_bad_files_and_conflicts_are_listed(colours):
    (colours / "train" / "red" / "broken.jpg").write_text("no image")
    original = next((colours / "train" / "blue").iterdir())
    copy = shutil.copy(original, colours / "train" / "green" / f"copy{original.suffix}")
    data = load(colours)
    assert [item.path.endswith("broken.jpg") for item in data.skipped] == [True]
    assert data.conflicts == [[str(original), str(copy)]]


def test_an_empty_class_is_named(colours):
    (colours / "train" / "mauve").mkdir()
    with pytest.raises(InputError, match="mauve"):
        load(colours)
