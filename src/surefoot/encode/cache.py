"""The feature cache: SQLite in WAL mode, which several processes can share."""

import hashlib
import json
import os
import sqlite3
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from surefoot.errors import InputError

FORMAT_VERSION = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, digest BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS views (id INTEGER PRIMARY KEY, identity TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS vectors (view INTEGER, digest BLOB, vector BLOB, UNIQUE (digest, view));
CREATE TABLE IF NOT EXISTS facts (identity TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT_VERSION};
"""
# FAT keeps times to two seconds, so a younger file could change again under the same stamp.
_SETTLED_SECONDS = 2
_DIGESTS_PER_QUERY = 900  # SQLite before 3.32 takes 999 values at most


def cache_folder() -> Path:
    """`SUREFOOT_CACHE`, or else the platform's usual folder."""
    return Path(os.environ.get("SUREFOOT_CACHE") or user_cache_path("surefoot")).expanduser()


def content_digest(content: bytes) -> bytes:
    """What identifies an image or a prompt in the cache."""
    return hashlib.sha256(content).digest()


def fingerprint(identity: Any) -> str:
    """A short name for anything that JSON can hold."""
    return content_digest(_canonical(identity).encode()).hex()[:32]


def _canonical(identity: Any) -> str:
    return json.dumps(identity, sort_keys=True)


class Cache:
    """Vectors by view and content digest. Use it as a context, from one thread."""

    def __init__(self) -> None:
        self._file = cache_folder() / "features.sqlite"

    def __enter__(self) -> Self:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            # Switching to WAL does not wait for another process that is doing the same.
            with FileLock(self._file.with_suffix(".lock")):
                self._db = sqlite3.connect(self._file, timeout=120)
                (version,) = self._db.execute("PRAGMA user_version").fetchone()
                if version == 0:
                    # Large pages waste less room around vectors of a kilobyte or two.
                    self._db.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;")
                    self._db.executescript(_SCHEMA)
                self._db.execute("PRAGMA synchronous = NORMAL")
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from error
        if version > FORMAT_VERSION:
            self._db.close()
            raise self._unusable("a newer Surefoot wrote it")
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._db.close()
        if isinstance(error, sqlite3.Error):
            raise self._unusable(error) from error

    def _unusable(self, cause: object) -> InputError:
        return InputError(
            f"Cannot use the cache {self._file}: {cause}. Free some space, delete the file if it "
            "is damaged, or set SUREFOOT_CACHE to another folder."
        )

    def digest_of(self, path: str, status: os.stat_result | None = None) -> bytes:
        """The digest of a file's content, which is read only if its size or times changed."""
        status = status or Path(path).stat()
        key = os.fsencode(path)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        query = "SELECT digest FROM files WHERE path = ? AND stamp = ?"
        if known := self._db.execute(query, (key, stamp)).fetchone():
            return known[0]
        settled = time.time() - status.st_ctime > _SETTLED_SECONDS
        with open(path, "rb") as file:  # noqa: PTH123 (called for every file of a large folder)
            digest = hashlib.file_digest(file, "sha256").digest()
        if settled:
            with self._db:
                self._db.execute("REPLACE INTO files VALUES (?, ?, ?)", (key, stamp, digest))
        return digest

    def view(self, identity: Any) -> int:
        """The number under which vectors of this origin are kept."""
        text = _canonical(identity)
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO views (identity) VALUES (?)", (text,))
        return self._db.execute("SELECT id FROM views WHERE identity = ?", (text,)).fetchone()[0]

    def missing(self, views: Collection[int], digests: Iterable[bytes]) -> set[bytes]:
        """Those of the digests for which some of `views` are not kept."""
        wanted = set(digests)
        condition = f"view IN ({_marks(views)}) GROUP BY digest HAVING count(*) = {len(views)}"
        whole = self._select("digest", list(wanted), condition, views)
        return wanted.difference(digest for (digest,) in whole)

    def put(self, digest: bytes, vectors: Mapping[int, np.ndarray]) -> None:
        """Keep one item's vectors, by view, in their own data type."""
        rows = [(view, digest, vector.tobytes()) for view, vector in vectors.items()]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)

    def get(self, views: Sequence[int], digests: Sequence[bytes], dtype: type) -> list[np.ndarray]:
        """For each view, the kept vectors of one or more items, as rows of float32."""
        rows = self._select("view, digest, vector", digests, f"view IN ({_marks(views)})", views)
        found = {(view, digest): vector for view, digest, vector in rows}
        blobs = (b"".join([found[view, digest] for digest in digests]) for view in views)
        return [np.frombuffer(b, dtype).reshape(len(digests), -1).astype(np.float32) for b in blobs]

    def remember(self, identity: Any, work_out: Callable[[], Any]) -> Any:
        """Something small that is slow to find out, such as a checkpoint's preprocessing."""
        key = _canonical(identity)
        row = self._db.execute("SELECT value FROM facts WHERE identity = ?", (key,)).fetchone()
        if row is None:
            row = (json.dumps(work_out()),)
            with self._db:
                self._db.execute("REPLACE INTO facts VALUES (?, ?)", (key, row[0]))
        return json.loads(row[0])

    def _select(
        self, columns: str, digests: Sequence[bytes], condition: str, values: Iterable[int]
    ) -> Iterator[Any]:
        for start in range(0, len(digests), _DIGESTS_PER_QUERY):
            some = digests[start : start + _DIGESTS_PER_QUERY]
            query = (
                f"SELECT {columns} FROM vectors WHERE digest IN ({_marks(some)}) AND {condition}"
            )
            yield from self._db.execute(query, [*some, *values]).fetchall()


class TemporaryCache(Cache):
    """A private cache that lasts as long as this object. SQLite spills it to disk if it grows."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        weakref.finalize(self, self._db.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def _marks(values: Sized) -> str:
    return ",".join("?" * len(values))
