"""Which folders inside a folder of examples are classes."""

from pathlib import Path

from surefoot._utils.labels import some
from surefoot.errors import InputError
from surefoot.io.images.folders import IMAGE_SUFFIXES, is_clutter, scan, why_not_read
from surefoot.io.paths import Skipped
from surefoot.io.store.parts import is_model

TEST_SPLITS = {"test", "testing"}
SPLITS = {"train", "training", "val", "valid", "validation", "dev", "eval", *TEST_SPLITS}


def class_folders(root: Path, images: Path | None) -> tuple[list[Path], list[Skipped]]:
    """The folders whose names are classes, and what else a person would ask about.

    Args:
        images: The folder to be classified.
    """
    folders, skipped = _subfolders(root, images)
    splits = [folder for folder in folders if folder.name.lower() in SPLITS]
    # `train` alone may be a class of vehicles.
    if splits and (len(splits) > 1 or len(splits) == len(folders)):
        inner = {split: _subfolders(split, images) for split in splits}
        if not any(classes for classes, _ in inner.values()):
            names = some([split.name for split in splits])
            raise InputError(f"In {root}, {names} are not classes. Put a folder per class in them.")
        used = [split for split in splits if split.name.lower() not in TEST_SPLITS] or splits
        skipped += [Skipped(str(f), "not a split to learn from") for f in folders if f not in used]
        skipped += [item for split in used for item in inner[split][1]]
        folders = [folder for split in used for folder in inner[split][0]]
    if not folders:
        why = f" ({skipped[0].path}: {skipped[0].reason})" if skipped else ""
        raise InputError(f"{root} has no class folders{why}. Put each class's examples in its own.")
    return folders, skipped


def _subfolders(root: Path, images: Path | None) -> tuple[list[Path], list[Skipped]]:
    folders, skipped = [], []
    for entry in sorted(entry for entry in root.iterdir() if not is_clutter(entry.name)):
        if not entry.is_dir():
            loose = entry.name.lower().endswith(IMAGE_SUFFIXES)
            reason = "not inside a class folder" if loose else why_not_read(entry)
        elif root.resolve().is_relative_to(entry.resolve()) or _is_output(entry):
            reason = None
        elif images and images.resolve().is_relative_to(entry.resolve()):
            reason = "not a class: it holds the images to classify"
        else:
            folders.append(entry)
            continue
        if reason:
            skipped.append(Skipped(str(entry), reason))
    return folders, skipped


def _is_output(folder: Path) -> bool:
    """A model, a review's answers, or the early results of a run."""
    named_so = folder.name.endswith(("-review", ".partial"))
    return is_model(folder) or (named_so and not scan(folder).names)
