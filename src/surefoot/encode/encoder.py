"""Features of image files: from the cache, or else encoded into it."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from surefoot import progress
from surefoot.encode.cache import Cache
from surefoot.encode.runtime import Runtime
from surefoot.encode.tower import Tower
from surefoot.errors import InputError
from surefoot.io.images.decoding import UnreadableImage, check_file

if TYPE_CHECKING:
    from surefoot.encode.pipeline import Encoded, Pipeline

# Half the disk, at a rounding error far below the difference between any two images.
STORED = np.float16


@dataclass(frozen=True)
class Encoding:
    """What became of a list of files.

    Attributes:
        rows: Positions in that list of the files whose features are now in the cache.
        digests: The content digest of each of those.
        failures: The reason for each other position.
    """

    rows: list[int]
    digests: list[bytes]
    failures: dict[int, str]

    def extend(self, later: "Encoding") -> None:
        """Take in the next run of the same list."""
        self.rows.extend(later.rows)
        self.digests.extend(later.digests)
        self.failures.update(later.failures)


class Encoder:
    """Towers behind the feature cache.

    Args:
        precision: "auto", "int8", "fp16" or "fp32".
        ray: The address of a Ray cluster that encodes in place of this machine.

    Attributes:
        fresh: The digests of the images that it has put in the cache.
    """

    def __init__(
        self, towers: Sequence[Tower], *, precision: str = "auto", ray: str | None = None
    ) -> None:
        self.towers = list(towers)
        self.runtime = Runtime.choose(precision)
        self.ray = ray
        self.fresh: set[bytes] = set()

    def reference(self) -> "Encoder":
        """The same towers as PyTorch runs them in float32, on fully decoded images."""
        exact = Encoder(self.towers, precision="fp32")
        exact.runtime = replace(exact.runtime, exports=False)
        return exact

    def cached(self, paths: Sequence[str]) -> list[str]:
        """Those of the files whose features are in the cache."""
        with Cache() as cache:
            digests, _ = identify(cache, paths)
            absent = cache.missing(self.view_ids.values(), digests.values())
        return [paths[row] for row, digest in digests.items() if digest not in absent]

    def encode(self, paths: Sequence[str]) -> Encoding:
        """Put every readable file's features in the cache, each as soon as it is ready."""
        (encoding,) = self.stream(paths, max(len(paths), 1))
        return encoding

    def stream(self, paths: Sequence[str], size: int) -> Generator[Encoding, None, None]:
        """`encode`, with a result for each run of `size` files as soon as that run is ready."""
        with Cache() as cache, ExitStack() as stack:
            digests, unreadable = identify(cache, paths)
            absent = cache.missing(self.view_ids.values(), digests.values())
            missing = {digest: paths[row] for row, digest in digests.items() if digest in absent}
            encoded = stack.enter_context(closing(self._fill(cache, missing)))
            bar = progress.silent if missing else progress.task
            advance = stack.enter_context(bar("Reading features", len(paths)))
            outcomes: dict[bytes, str | None] = {}
            for start in range(0, max(len(paths), 1), size):
                rows, failures = range(len(paths))[start : start + size], {}
                for row in rows:
                    digest = digests.get(row, b"")
                    while digest in absent and digest not in outcomes:
                        outcomes.update([next(encoded)])
                    if reason := unreadable.get(row) or outcomes.get(digest):
                        failures[row] = reason
                kept = [row for row in rows if row not in failures]
                yield Encoding(kept, [digests[row] for row in kept], failures)
                advance(len(rows))

    def read(self, digests: Sequence[bytes]) -> dict[str, np.ndarray]:
        """The views of one or more encoded images, each float32 of shape (images, width)."""
        with Cache() as cache:
            views = cache.get(list(self.view_ids.values()), digests, STORED)
        return dict(zip(self.view_ids, views, strict=True))

    def features(self, paths: Sequence[str]) -> dict[str, np.ndarray]:
        """Every view of files that must all be readable."""
        encoding = self.encode(paths)
        for row, reason in encoding.failures.items():
            raise InputError(f"Cannot use {paths[row]}: {reason}.")
        return self.read(encoding.digests)

    @cached_property
    def view_ids(self) -> dict[str, int]:
        """The number under which the cache keeps each view."""
        ids: dict[str, int] = {}
        for tower in self.towers:
            identity = self.runtime.identity(tower) | asdict(tower.preprocessing())
            with Cache() as cache:
                ids |= {view: cache.view(identity | {"view": view}) for view in tower.views}
        return ids

    def _fill(
        self, cache: Cache, missing: dict[bytes, str]
    ) -> Generator[tuple[bytes, str | None], None, None]:
        """Encode one file for each missing digest, and give the digest with any reason to fail."""
        expected = {path: digest for digest, path in missing.items()}
        with (
            closing(self._run(list(expected))) as results,
            progress.task("Encoding images", len(expected)) as advance,
        ):
            for result in results:
                digest, failure = expected[result.path], result.failure
                if not failure and result.digest != digest:
                    failure = "the file changed while it was read"
                if not failure:
                    views = result.views.items()
                    cache.put(digest, {self.view_ids[view]: _stored(x) for view, x in views})
                    self.fresh.add(digest)
                advance(1)
                yield digest, failure

    def _run(self, paths: list[str]) -> Generator["Encoded", None, None]:
        if self.ray:
            from surefoot.encode.cluster import encode_on_ray

            return encode_on_ray(self.ray, self.towers, self.runtime, paths)
        return self._pipeline.run(paths)

    @cached_property
    def _pipeline(self) -> "Pipeline":
        from surefoot.encode.pipeline import Pipeline

        return Pipeline(self.towers, self.runtime)


def identify(cache: Cache, paths: Sequence[str]) -> tuple[dict[int, bytes], dict[int, str]]:
    """By position in `paths`: the digests of readable files, and the reasons for the rest."""
    digests, failures = {}, {}
    with progress.task("Checking files", len(paths)) as advance:
        for row, path in enumerate(paths):
            try:
                digests[row] = cache.digest_of(path, check_file(path))
            except UnreadableImage as error:
                failures[row] = str(error)
            except OSError as error:
                failures[row] = f"cannot read the file: {error.strerror}"
            advance(1)
    return digests, failures


def _stored(vector: np.ndarray) -> np.ndarray:
    if not np.abs(vector).max() <= np.finfo(STORED).max:
        raise InputError("The encoder's output overflowed. Try --precision fp32, or another model.")
    return vector.astype(STORED)
