"""Names of files as tables give them, and the one way to match them with others."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from unicodedata import normalize

NONE, SEVERAL = -1, -2

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Skipped:
    """A file that was left out, and why."""

    path: str
    reason: str


def as_text(path: str) -> str:
    """A file's name as a table holds it, with any bytes that are not Unicode spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def match_paths(
    names: Sequence[str], known: Sequence[str], root: str | os.PathLike[str] | None = None
) -> list[int]:
    """The index in `known` of the one path that fits each name; else `NONE` or `SEVERAL`.

    A path fits if it is the name, or if either ends with the whole of the other, whatever their
    slashes, case and accents. Where that finds nothing, suffixes such as `.jpg` are left out.

    >>> match_paths(["D:/cards/b/1.JPG", "2.jpg", "1.jpg"], ["a/1.jpg", "b/1.jpg", "b/2.jpg"])
    [1, 2, -2]

    Args:
        root: The folder that `known` are relative to. Its name tells one camera from the next.
    """
    index = {as_text(path): row for row, path in enumerate(known)}
    exact = [index.get(name, NONE) for name in names]
    if NONE not in exact and len(index) == len(known):
        return exact
    wanted = [parts_of(name) for name in names]
    for have in _readings([parts_of(as_text(path)) for path in known], wanted, root):
        found = match_ends(wanted, [(path, row) for row, path in enumerate(have)])
        if any(row != NONE for row in found):
            break
    if len(index) < len(known):
        return found
    return [row if row != NONE else other for row, other in zip(exact, found, strict=True)]


def match_ends(wanted: Sequence[Parts], known: Sequence[tuple[Parts, int]]) -> list[int]:
    """For each of `wanted`, the number that goes with the known path that shares the most of it."""
    whole: dict[Parts, int] = {}
    tails: dict[Parts, int] = {}
    for path, number in known:
        for start in range(len(path)):
            index = tails if start else whole
            if index.setdefault(path[start:], number) != number:
                index[path[start:]] = SEVERAL

    def best(name: Parts) -> tuple[int, int]:
        if name in tails and name not in whole:
            return tails[name], len(name)
        ends = (name[start:] for start in range(len(name)))
        return next(((whole[end], len(end)) for end in ends if end in whole), (NONE, 0))

    fits = {name: best(name) for name in wanted}
    # Cameras reuse names, so `a/1.jpg` and `b/1.jpg` cannot both be the known `1.jpg`.
    longest = dict(sorted(fits.values()))
    ties = Counter(fits.values())
    exact = {number for name, (number, shared) in fits.items() if shared == len(name)}

    def settled(name: Parts) -> int:
        number, shared = fits[name]
        if number < 0 or shared == len(name):
            return number
        return (
            NONE
            if shared < longest[number] or number in exact
            else SEVERAL
            if ties[fits[name]] > 1
            else number
        )

    return [settled(name) for name in wanted]


def parts_of(path: str) -> Parts:
    """The folders and the name in a path from any system, in a form to compare."""
    text = normalize("NFC", path.strip().strip('"')).casefold().replace("\\", "/")
    return tuple(part for part in text.split("/") if part not in ("", ".", ".."))


def _readings(
    known: list[Parts], wanted: list[Parts], root: str | os.PathLike[str] | None
) -> Iterator[list[Parts]]:
    """Forms of the known paths, the strictest first."""
    if root is not None:
        folder = parts_of(os.fspath(root))[-1:]
        yield [folder + path for path in known]
    yield known
    # On another machine, the way to the folder that holds them all is another.
    shared = len(os.path.commonprefix([path[:-1] for path in known]))  # noqa: RUF071 (by part)
    if shared > 1:
        yield [path[shared - 1 :] for path in known]
    yield [(*path[:-1], path[-1].rpartition(".")[0]) if path else () for path in known]
    suffix = Counter(name[-1].rpartition(".")[2] for name in wanted if name).most_common(1)
    if suffix:
        yield [(*path[:-1], f"{path[-1]}.{suffix[0][0]}") if path else () for path in known]
