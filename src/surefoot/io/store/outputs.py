"""The one guard on outputs: an unedited earlier output is replaced, and nothing else is lost."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from surefoot.errors import InputError
from surefoot.io.store.atomic import atomic_path, check_writable, free_name, rename

FilePath = str | os.PathLike[str]
SIDECAR_SUFFIX = ".run.npz"
# Pages and calibrators say who wrote them, and are not edited.
SIGNATURES = (b"<title>Surefoot: ", b'{"__metadata__":{"surefoot":')
SIGNATURE_BYTES = 2048

log = logging.getLogger(__name__)


def sidecar_path(table: FilePath) -> Path:
    """Where the sidecar of a table of predictions lies."""
    return Path(os.fspath(table) + SIDECAR_SUFFIX)


def file_digest(path: FilePath) -> bytes:
    """The SHA-256 of a file's content."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def check_output(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuse, before the work, a path that cannot be written or that holds somebody's data.

    An edited table of predictions passes, since writing keeps it under another name.

    Args:
        inputs: What the command reads.
    """
    path = Path(path)
    check_writable(path)
    if not path.exists():
        return
    if any(file and Path(file).exists() and path.samefile(file) for file in inputs):
        raise InputError(f"Cannot write {path}: this command also reads it. Give a new name.")
    if not (sidecar_path(path).exists() or is_unedited(path)):
        raise InputError(
            f"{path} exists, and may hold labels or other work: it is not as Surefoot wrote it. "
            "Give a new name, or delete it first."
        )


@contextmanager
def output_path(path: FilePath) -> Iterator[Path]:
    """`atomic_path` for a result. Anything at `path` but an unedited output is kept beside it."""
    with atomic_path(path) as scratch:
        yield scratch
        remember(file_digest(scratch))
        # A file that cannot be set aside is open, so replacing it fails too.
        kept = None if is_unedited(Path(path)) else set_aside(Path(path))
        if kept and sidecar_path(path).exists():
            rename(sidecar_path(path), sidecar_path(kept))


def is_unedited(path: Path) -> bool:
    """Whether replacing `path` would lose nothing but an earlier output."""
    try:
        with path.open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
        signed = any(signature in start for signature in SIGNATURES)
        return not start or signed or _receipt(file_digest(path)).exists()
    except OSError:
        return not path.exists()


def remember(digest: bytes) -> None:
    """Note that a file with this content is an output."""
    with suppress(OSError):  # without a receipt, the file is merely protected
        _receipt(digest).parent.mkdir(parents=True, exist_ok=True)
        _receipt(digest).touch()


def set_aside(path: Path) -> Path | None:
    """Rename a file that is about to be replaced, and say so. None if it is open elsewhere."""
    if not rename(path.resolve(), kept := free_name(path.resolve(), "edited")):
        return None
    log.warning("%s is not as Surefoot wrote it, so it is kept as %s.", path, kept.name)
    return kept


def _receipt(digest: bytes) -> Path:
    return user_state_path("surefoot") / "outputs" / digest.hex()[:32]
