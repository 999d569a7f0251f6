"""A data set on disk: `train/` and `test/`, each with a folder per class."""

from pathlib import Path

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples, read_examples


def list_dataset(root: Path) -> tuple[Examples, Examples]:
    """The training and the test images. Without a `test/` folder, the latter are empty."""
    if not root.is_dir():
        raise InputError(f"The folder {root} does not exist. Check the path.")
    folders = {entry.name.lower(): entry for entry in root.iterdir() if entry.is_dir()}
    if "train" not in folders:
        raise InputError(f"{root} has no train/ folder. Put a folder per class inside one.")
    train = read_examples(folders["train"])
    test = read_examples(folders["test"]) if "test" in folders else Examples()
    if len(train.classes) < 2 or not train.paths:
        raise InputError(f"{folders['train']} needs images of at least two classes.")
    if unknown := sorted(set(test.labels) - set(train.classes)):
        raise InputError(f"{folders['test']} has classes that train/ lacks: {some(unknown)}.")
    return train, test
