"""The feature cache: one SQLite file, which processes can share, on several hosts too."""

import hashlib
import json
import os
import sqlite3
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from platformdirs import user_cache_path

from surefoot.errors import InputError

FORMAT_VERSION = 1
# Large pages waste less room around vectors of a kilobyte or two.
_SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, digest BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS views (id INTEGER PRIMARY KEY, identity TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS vectors (view INTEGER, digest BLOB, vector BLOB, UNIQUE (digest, view));
CREATE TABLE IF NOT EXISTS facts (identity TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# FAT keeps times to two seconds, so a younger file could change again under the same stamp.
_SETTLED_SECONDS = 2
# A commit waits for the disk, so rows are gathered. A killed run loses no more than this.
_COMMIT_SECONDS, _COMMIT_ROWS = 1, 500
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
        self._unwritten: dict[str, list[tuple]] = {}
        self._written_at = time.monotonic()

    def __enter__(self) -> Self:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self._file, timeout=120)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(_SCHEMA)
            # Older caches use a write-ahead log, which a network folder cannot hold. Leaving it
            # fails at once while another process has the file open.
            with suppress(sqlite3.OperationalError):
                self._db.execute("PRAGMA journal_mode = DELETE")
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
        try:
            self.flush()
        except sqlite3.Error as failure:
            error = error or failure
        self._db.close()
        if isinstance(error, sqlite3.Error):
            raise self._unusable(error) from error

    def flush(self) -> None:
        """Let other connections see all that was put here."""
        with self._db:
            while self._unwritten:
                self._db.executemany(*self._unwritten.popitem())
        self._written_at = time.monotonic()

    def _write(self, statement: str, rows: list[tuple]) -> None:
        waiting = self._unwritten.setdefault(statement, [])
        waiting += rows
        if len(waiting) >= _COMMIT_ROWS or time.monotonic() - self._written_at > _COMMIT_SECONDS:
            self.flush()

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
            self._write("REPLACE INTO files VALUES (?, ?, ?)", [(key, stamp, digest)])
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
        self._write("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)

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
            self._write("REPLACE INTO facts VALUES (?, ?)", [(key, row[0])])
        return json.loads(row[0])

    def _select(
        self, columns: str, digests: Sequence[bytes], condition: str, values: Iterable[int]
    ) -> Iterator[Any]:
        self.flush()
        for start in range(0, len(digests), _DIGESTS_PER_QUERY):
            some = digests[start : start + _DIGESTS_PER_QUERY]
            query = (
                f"SELECT {columns} FROM vectors WHERE digest IN ({_marks(some)}) AND {condition}"
            )
            yield from self._db.execute(query, [*some, *values]).fetchall()


class TemporaryCache(Cache):
    """A private cache that lasts as long as this object. SQLite spills it to disk if it grows."""

    def __init__(self) -> None:
        super().__init__()
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        weakref.finalize(self, self._db.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def _marks(values: Sized) -> str:
    return ",".join("?" * len(values))
