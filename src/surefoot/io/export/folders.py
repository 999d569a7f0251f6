"""A folder per class, filled with links to the images or with copies of them."""

import os
import re
import shutil
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePath

from surefoot import progress
from surefoot.errors import InputError
from surefoot.io.paths import Skipped
from surefoot.io.store.atomic import scratch_beside

# What some file system refuses, drops, hides, or reads as a path or a device.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_NAME_BYTES = 200  # under the usual 255, with room for a number and a suffix


def check_folder(folder: Path, root: Path) -> None:
    """Refuse a place where `sort_into_folders` would mix with other files."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is already in use. Name a new or empty folder.")
    if folder.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f"{folder} lies among the images in {root}, where the next run would count each "
            "of them twice. Name a folder outside it."
        )


def sort_into_folders(
    root: Path, paths: Sequence[str], labels: Sequence[str], folder: Path, *, copy: bool = False
) -> list[Skipped]:
    """Put each image under `folder`/its label, and list those that are gone.

    The images are only read. `folder` appears whole or not at all.
    """
    check_folder(folder, root)
    folder = folder.resolve()
    class_names, file_names, skipped = _Names(), _Names(), []
    with (
        scratch_beside(folder) as built,
        progress.task("Copying" if copy else "Linking", len(paths)) as advance,
    ):
        built.mkdir()
        places = {label: built / class_names.claim(label) for label in sorted(set(labels))}
        for place in places.values():
            place.mkdir()
        for path, label in zip(paths, labels, strict=True):
            source, name = root / path, PurePath(path)
            if not source.is_file():
                skipped.append(Skipped(path, "the file does not exist"))
                continue
            # Cameras reuse file names, so a name keeps its folders.
            stem = "_".join(name.with_suffix("").parts[bool(name.anchor) :])
            (shutil.copy2 if copy else _link)(
                source, places[label] / file_names.claim(stem, name.suffix)
            )
            advance(1)
        if folder.exists():
            folder.rmdir()
        built.rename(folder)
    return skipped


def _link(source: Path, link: Path) -> None:
    try:
        link.symlink_to(source)
    except OSError as error:
        raise InputError(f"Cannot make links there ({error.strerror}). Use --copy.") from error


class _Names:
    """Names that are safe, and stay distinct where case and accents are not told apart."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, stem: str, suffix: str = "") -> str:
        stem = os.fsencode(stem)[-_NAME_BYTES:].decode(errors="ignore")
        stem = _UNSAFE.sub("_", f"_{stem}" if _DEVICE.match(stem) or not stem else stem)
        name, number = stem + suffix, 1
        while (key := unicodedata.normalize("NFD", name).casefold()) in self._taken:
            number += 1
            name = f"{stem} ({number}){suffix}"
        self._taken.add(key)
        return name
