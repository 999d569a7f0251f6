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
    paths, *others = sorted(typed, key=lambda paths: max(paths.count(None), len(names) / 2))
    # Cameras reuse file names, so a file that is gone from among the others is not taken from
    # another folder by its bare name.
    settled = 2 * paths.count(None) <= len(names)
    outcomes = {row: NONE for row, path in enumerate(paths) if path is None}
    wanted = {row: parts_of(names[row]) for row in outcomes}
    if any(path and len(parts_of(name)) == 1 for name, path in zip(names, paths, strict=True)):
        wanted = {row: parts for row, parts in wanted.items() if len(parts) > 1}
    for row in wanted:
        paths[row] = next((other[row] for other in others if other[row]), None)
    if wanted := {row: parts for row, parts in wanted.items() if not paths[row]}:
        (files, known), taken = _files_below(folders), set(paths)
        for row, number in zip(wanted, match_ends(list(wanted.values()), known), strict=True):
            if number < 0:
                outcomes[row] = number
            elif files[number] not in taken:
                same_folder = wanted[row][-2:-1] in ((), parts_of(files[number])[-2:-1])
                paths[row] = files[number] if same_folder or not settled else None
    lost = {row: REASONS[outcome] for row, outcome in outcomes.items() if not paths[row]}
    return [paths[row] or _joined(folders[0], name) for row, name in enumerate(names)], lost


def as_typed(name: str, folder: Path) -> str | None:
    """The existing file at `name` in `folder`, but for outer spaces, slashes and accents."""
    tidy = name.strip().replace("\\", "/")
    spellings = dict.fromkeys((name, normalize("NFC", tidy), normalize("NFD", tidy)))
    return next(filter(os.path.lexists, (str(folder / spelling) for spelling in spellings)), None)


def _joined(folder: Path, name: str) -> str:
    return name if PureWindowsPath(name).drive else str(folder / name.strip().replace("\\", "/"))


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
