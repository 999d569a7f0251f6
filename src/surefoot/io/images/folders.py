"""Finding the images under a folder."""

import os
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from surefoot.errors import InputError
from surefoot.io.images.in_memory import images_in, name_images
from surefoot.io.paths import Skipped

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"),
    *(".gif", ".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm"),
)
VIDEO_SUFFIXES = (
    *(".avi", ".mp4", ".mov", ".m4v", ".mkv", ".wmv", ".asf", ".mpg", ".mpeg", ".mts", ".m2ts"),
    *(".3gp", ".webm", ".flv"),
)
RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2")
OTHER_SUFFIXES = (".dcm", ".czi", ".nd2", ".lif", ".svs", ".ndpi", ".fits", ".exr", ".jxl", ".psd")
VIDEO_REASON = "a video, which only --camera-trap reads"
# Listed rather than ignored: their owner would expect them in the results.
NOT_READ = {
    **dict.fromkeys(VIDEO_SUFFIXES, VIDEO_REASON),
    **dict.fromkeys(RAW_SUFFIXES, "camera RAW is not read; export it as JPEG or TIFF"),
    **dict.fromkeys(OTHER_SUFFIXES, "this format is not read; export it as PNG or TIFF"),
}
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}

# A folder, a file, an image in memory, a list of files and images, or a data frame or data set.
Images = Any


@dataclass(frozen=True)
class Listing:
    """Image files by their names relative to `root`.

    Attributes:
        in_memory: The images that have no file, each under its row number as a name.
    """

    root: Path
    names: list[str]
    skipped: list[Skipped]
    in_memory: Mapping[str, Any] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        """The full path of each name."""
        root = str(self.root)
        return [os.path.join(root, name) for name in self.names]  # noqa: PTH118 (5× as fast)

    @property
    def sources(self) -> list[Any]:
        """What to encode for each name: its full path, or the image itself."""
        return list(map(self.in_memory.get, self.names, self.paths))

    def take(self, rows: Iterable[int]) -> "Listing":
        """Some of the images."""
        return replace(self, names=[self.names[row] for row in rows])


def is_clutter(name: str) -> bool:
    """Whether a file or folder was left by a program rather than put there by the user."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def list_images(images: Images, *, videos: bool = False) -> Listing:
    """The images in a folder and below it, or the given files and images as they come.

    Args:
        videos: List a folder's videos among the names, and not as skipped.
    """
    if not isinstance(images, str | os.PathLike):
        names, in_memory = name_images(images_in(images))
        if not names:
            raise InputError("The list of images is empty.")
        return Listing(Path.cwd(), names, [], in_memory)
    root = Path(images).absolute()
    if root.is_file():
        return Listing(root.parent, [root.name], [])
    if not root.is_dir():
        raise InputError(f"The folder {images} does not exist. Check the path.")
    listing = scan(root, videos=videos)
    if not listing.names:
        why = (
            f" ({listing.skipped[0].path}: {listing.skipped[0].reason})" if listing.skipped else ""
        )
        raise InputError(f"No images in {images}{why}. Expected JPEG, PNG, TIFF, HEIC or the like.")
    return listing


def scan(root: Path, *, videos: bool = False) -> Listing:
    """Search `root` recursively. Links are followed, and no folder is entered twice."""
    names, skipped = [], []
    suffixes = IMAGE_SUFFIXES + VIDEO_SUFFIXES if videos else IMAGE_SUFFIXES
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
            elif name.lower().endswith(suffixes):
                names.append(name)
            elif reason := why_not_read(Path(entry)):
                skipped.append(Skipped(name, reason))
    return Listing(root, sorted(names), skipped)


def why_not_read(path: Path) -> str | None:
    """The reason to list an entry that is neither an image nor a folder. None for clutter."""
    try:
        path.stat()
    except FileNotFoundError:
        target = path.readlink() if path.is_symlink() else path
        return f"the link leads to {target}, which is absent. Is its disk connected?"
    except OSError:  # a link to itself
        return None
    return NOT_READ.get(path.suffix.lower())
