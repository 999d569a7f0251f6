"""Writes that leave either the old file or the whole new one."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from surefoot.errors import InputError

SCRATCH_PREFIX = ".surefoot-"
TOKEN_DIGITS = 12
# Windows refuses to replace an open file. A virus scanner soon lets go; Excel does not.
RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4)
MAPPED = 1224  # ERROR_USER_MAPPED_FILE, which CPython does not turn into a PermissionError


class FileInUse(InputError):
    """Another program holds the file that was to be replaced."""


def check_writable(path: Path) -> None:
    """Refuse a bad output path now, rather than after the work is done."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a regular file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, rescue: bool = True) -> Iterator[Path]:
    """Give a scratch path with the same suffix, which replaces `path` if the block succeeds.

    Raises:
        FileInUse: `path` is open elsewhere. With `rescue`, the new file is kept beside it.
    """
    check_writable(Path(path))
    target = Path(path).resolve()
    with scratch_beside(target) as scratch:
        yield scratch
        if not replace(scratch, target):
            message = f"{path} is open in another program"
            if rescue:
                replace(scratch, kept := free_name(target, "new"))
                message += f", so the result was saved as {kept.name} beside it"
            raise FileInUse(f"{message}.")


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """A free hidden path for a file or folder. Whatever is left there is removed afterwards.

    Its writer holds a lock, so the next one can tell and remove what a killed run left.
    """
    from filelock import FileLock  # slow to import

    folder = target.parent
    folder.mkdir(parents=True, exist_ok=True)
    sweep(folder)
    stem = SCRATCH_PREFIX + secrets.token_hex(TOKEN_DIGITS // 2)
    lock = FileLock(folder / f"{stem}-lock", timeout=1)
    with suppress(OSError, NotImplementedError):  # some network disks have no locks
        lock.acquire()
    try:
        yield folder / f"{stem}{target.suffix}"
    finally:
        lock.release()
        _remove(folder, stem)


def sweep(folder: Path) -> None:
    """Remove the scratch files in `folder` whose writer is gone."""
    from filelock import FileLock

    pattern = SCRATCH_PREFIX + "[0-9a-f]" * TOKEN_DIGITS + "*"
    for stem in {path.name[: len(SCRATCH_PREFIX) + TOKEN_DIGITS] for path in folder.glob(pattern)}:
        with suppress(OSError, NotImplementedError):  # a Timeout is an OSError
            FileLock(folder / f"{stem}-lock", timeout=0).acquire().lock.release()
            _remove(folder, stem)


def replace(scratch: Path, target: Path) -> bool:
    """Flush `scratch` to disk, and `rename` it."""
    with scratch.open("rb+") as written:
        os.fsync(written.fileno())
    return rename(scratch, target)


def rename(source: Path, target: Path) -> bool:
    """False if another program holds either file."""
    for pause in (*RETRY_SECONDS, 0):
        try:
            source.replace(target)
            return True
        except OSError as error:
            if not isinstance(error, PermissionError) and getattr(error, "winerror", 0) != MAPPED:
                raise
        time.sleep(pause)
    return False


def free_name(path: Path, word: str) -> Path:
    """`predictions-WORD.csv`, or else `predictions-WORD-2.csv` and so on."""
    words = (f"{word}-{number}" if number > 1 else word for number in count(1))
    names = (path.with_stem(f"{path.stem}-{word}") for word in words)
    return next(name for name in names if not os.path.lexists(name))


def _remove(folder: Path, stem: str) -> None:
    for path in folder.glob(f"{stem}*"):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
