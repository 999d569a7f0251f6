"""The files that a table's cells mean."""

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from surefoot.io.images.folders import scan
from surefoot.io.paths import NONE, SEVERAL, Parts, match_ends, parts_of

REASONS = {
    NONE: "the file does not exist",
    SEVERAL: "several files fit this name; give its folder too",
}


def find_files(names: Sequence[str], folders: Sequence[Path]) -> tuple[list[str], dict[int, str]]:
    """The absolute path for each name, and by row the reasons why some have none.

    A name is taken as typed, from the first of `folders` that holds half of them. Failing
    that, as with a path from another machine, it means the one file below them that ends alike.
    """
    typed = [[as_typed(name, folder) for name in names] for folder in dict.fromkeys(folders)]
    typed.sort(key=lambda paths: max(paths.count(None), len(names) / 2))
    paths = typed[0]
    # Cameras reuse file names, so a bare one that is gone from its table's folder stays lost.
    settled = any(path and _is_bare(name) for name, path in zip(names, paths, strict=True))
    open_rows = [
        row for row, name in enumerate(names) if not (paths[row] or (settled and _is_bare(name)))
    ]
    for row in open_rows:
        paths[row] = next((other[row] for other in typed[1:] if other[row]), None)
    outcomes = dict.fromkeys((row for row, path in enumerate(paths) if not path), NONE)
    if open_rows := [row for row in open_rows if not paths[row]]:
        files, known = _files_below(folders)
        taken = set(paths)
        found = match_ends([parts_of(names[row]) for row in open_rows], known)
        for row, number in zip(open_rows, found, strict=True):
            if number < 0:
                outcomes[row] = number
            elif files[number] not in taken:
                paths[row] = files[number]
                del outcomes[row]
    lost = {row: REASONS[outcome] for row, outcome in outcomes.items()}
    return [
        path or _joined(folders[0], name) for name, path in zip(names, paths, strict=True)
    ], lost


def as_typed(name: str, folder: Path) -> str | None:
    """The existing file at `name` in `folder`, but for outer spaces, slashes and accents."""
    tidy = name.strip().replace("\\", "/")
    spellings = dict.fromkeys((name, normalize("NFC", tidy), normalize("NFD", tidy)))
    return next(filter(os.path.lexists, (str(folder / spelling) for spelling in spellings)), None)


def _joined(folder: Path, name: str) -> str:
    return name if PureWindowsPath(name).drive else str(folder / name.strip().replace("\\", "/"))


def _is_bare(name: str) -> bool:
    return len(parts_of(name)) == 1


def _files_below(folders: Sequence[Path]) -> tuple[list[str], list[tuple[Parts, int]]]:
    """The files, and the names by which each may go, with its place among them."""
    numbers: dict[str, int] = {}
    known = []
    for folder in dict.fromkeys(folders):
        listing = scan(Path(os.path.normpath(folder)), videos=True)
        for name, path in zip(listing.names, listing.paths, strict=True):
            number = numbers.setdefault(path, len(numbers))
            stem = name.rpartition(".")[0]
            forms = (name, f"{listing.root.name}/{name}", stem)
            known += [(parts_of(form), number) for form in forms]
    return list(numbers), known
