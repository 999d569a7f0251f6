"""What is under review: a run's images, or a bare folder."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np

from surefoot.encode.pictures import identify
from surefoot.errors import InputError
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import Listing, list_images
from surefoot.io.runs import Run, check_images, read_run


class Source:
    """Images go by their names in the table, which are relative to `listing.root`.

    Attributes:
        run: The run that wrote the table. None for a bare folder.
        fingerprint: Tells this run from a later one under the same name.
        rows: Each name's place in `listing`.
        examples: Those that the run was fitted on.
        replaced: The run's images whose paths now hold other photos.
        former_root: Where the images lay before `--images` named their new place.
    """

    def __init__(self, path: Path, images: Path | None, *, videos: bool) -> None:
        self.run: Run | None = None
        self.replaced: set[str] = set()
        if path.is_dir():
            if images is not None:
                raise InputError("--images is for a table whose images have moved, not a folder.")
            self.listing = list_images(path.resolve(), videos=videos)
            self.former_root = self.listing.root
        else:
            self.run = run = read_run(path, images)
            replaced = check_images(run)
            self.replaced = {item.path for item in replaced}
            names = [name for name in run.paths if name not in self.replaced]
            self.listing = Listing(run.root.resolve(), names, run.skipped + replaced)
            self.former_root = (run if images is None else read_run(path)).root.resolve()
        self.table = path if self.run else None
        self.fingerprint = self.run.fingerprint[:16] if self.run else "folder"
        self.settings = self.run.settings if self.run else {}
        self.classes = self.run.scores.classes if self.run else ()
        self.rows = {name: row for row, name in enumerate(self.listing.names)}
        self.examples = _examples(self.run) if self.run else Examples()
        self._digests: dict[str, str] = {}

    @cached_property
    def labelled(self) -> set[str]:
        """The images that had the user's own label before this review."""
        if self.run is None:
            return set()
        marked = {self.run.paths[row] for row in np.flatnonzero(self.run.labelled)}
        confirmed = set(self.examples.paths) - self.examples.unconfirmed
        return marked.union(filter(None, map(self.name_of, confirmed)))

    def done(self, answered: Iterable[str]) -> list[str]:
        """The images that are not to be asked about."""
        return [*answered, *self.labelled, *self.replaced]

    def file(self, name: str) -> str:
        return os.path.normpath(self.listing.root / name)

    def name_of(self, file: str | os.PathLike[str]) -> str | None:
        """The name of the listed image at this full path."""
        file = Path(os.path.normpath(file))
        roots = (root for root in (self.listing.root, self.former_root) if root.drive == file.drive)
        names = [Path(os.path.relpath(file, root)).as_posix() for root in roots]
        # A run of a list of files names each as it was given.
        return next((name for name in (*names, str(file)) if name in self.rows), None)

    def digests(self, names: Iterable[str]) -> list[str]:
        """What tells each image's content from any other; "" for a file that is missing."""
        names = list(names)
        if new := [name for name in names if not self._digests.get(name)]:
            pictures = identify([self.file(name) for name in new])
            self._digests |= {n: p.digest.hex()[:24] for n, p in zip(new, pictures, strict=True)}
        return [self._digests[name] for name in names]

    def holds(self, name: str, digest: str) -> bool:
        """Whether the image of this name is the one that had `digest`, as far as can be told."""
        return name in self.rows and (not digest or self.digests([name])[0] in (digest, ""))


def _examples(run: Run) -> Examples:
    stored = run.settings.get("examples") or {"path": [], "label": [], "group": []}
    paths = [str(Path(path).parent.resolve() / Path(path).name) for path in stored["path"]]
    groups = [str(group) for group in stored["group"]]
    confirmed = stored.get("confirmed", [True] * len(paths))
    unconfirmed = frozenset(path for path, sure in zip(paths, confirmed, strict=True) if not sure)
    examples = Examples(paths, stored["label"], groups, unconfirmed=unconfirmed)
    # `predict --classes` may have left some out.
    kept = [row for row, label in enumerate(examples.labels) if label in run.scores.classes]
    return examples.take(kept)
