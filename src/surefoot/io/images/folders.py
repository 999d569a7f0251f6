"""Finding the images under a folder."""

import os
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from surefoot.errors import InputError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"),
    *(".gif", ".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm"),
)
# Listed rather than ignored: their owner would expect them in the results.
RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2")
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}

Images = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class Skipped:
    """A file that was left out, and why."""

    path: str
    reason: str


@dataclass(frozen=True)
class Listing:
    """Image files by their names relative to `root`."""

    root: Path
    names: list[str]
    skipped: list[Skipped]

    @property
    def paths(self) -> list[str]:
        """The full path of each name."""
        root = str(self.root)
        return [os.path.join(root, name) for name in self.names]  # noqa: PTH118 (5× as fast)


def is_clutter(name: str) -> bool:
    """Whether a file or folder was left by a program rather than put there by the user."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def list_images(images: Images) -> Listing:
    """The images in a folder and below it, one image file, or the given files as they come."""
    if not isinstance(images, str | os.PathLike):
        listing = Listing(Path.cwd(), [os.fspath(path) for path in images], [])
        if not listing.names:
            raise InputError("The list of images is empty.")
        return listing
    root = Path(images).absolute()
    if root.is_file():
        return Listing(root.parent, [root.name], [])
    if not root.is_dir():
        raise InputError(f"The folder {images} does not exist. Check the path.")
    listing = scan(root)
    if not listing.names:
        why = (
            f" ({listing.skipped[0].path}: {listing.skipped[0].reason})" if listing.skipped else ""
        )
        raise InputError(f"No images in {images}{why}. Expected JPEG, PNG, TIFF, HEIC or the like.")
    return listing


def scan(root: Path) -> Listing:
    """Search `root` recursively. Links are followed, and no folder is entered twice."""
    names, skipped = [], []
    # A link back up the tree is a loop, and must not bring in the folders beside `root`.
    visited = set(root.resolve().parents)
    waiting = deque([(root, "")])
    while waiting:
        folder, prefix = waiting.popleft()
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        try:
            with os.scandir(folder) as found:
                entries = sorted((e for e in found if not is_clutter(e.name)), key=lambda e: e.name)
        except OSError as error:
            skipped.append(Skipped(prefix or ".", f"cannot list the folder: {error.strerror}"))
            continue
        for entry in entries:
            name = prefix + entry.name
            # Real folders go first, so that an image keeps its own name rather than a link's.
            if entry.is_dir(follow_symlinks=False):
                waiting.appendleft((Path(entry), name + "/"))
            elif entry.is_symlink() and Path(entry).is_dir():
                waiting.append((Path(entry), name + "/"))
            elif name.lower().endswith(IMAGE_SUFFIXES):
                names.append(name)
            elif name.lower().endswith(RAW_SUFFIXES):
                skipped.append(Skipped(name, "camera RAW is not read; export it as JPEG or TIFF"))
    return Listing(root, sorted(names), skipped)
