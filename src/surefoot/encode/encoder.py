"""Features of image files: from the cache, or else encoded into it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from surefoot import progress
from surefoot.encode.cache import Cache
from surefoot.encode.runtime import Runtime
from surefoot.encode.tower import Tower
from surefoot.errors import InputError
from surefoot.io.images import UnreadableImage, check_file

if TYPE_CHECKING:
    from collections.abc import Generator

    from surefoot.encode.pipeline import Encoded

# Half the disk, at a rounding error far below the difference between any two images.
STORED = np.float16


@dataclass(frozen=True)
class Encoding:
    """What became of a list of files.

    Attributes:
        rows: Positions in that list of the files whose features are now in the cache.
        digests: The content digest of each of those.
        failures: The reason for each other position.
        encoded: How many images were new to the cache.
    """

    rows: list[int]
    digests: list[bytes]
    failures: dict[int, str]
    encoded: int


class Encoder:
    """Towers behind the feature cache.

    Args:
        precision: "auto", "int8", "fp16" or "fp32".
        ray: The address of a Ray cluster that encodes in place of this machine.
    """

    def __init__(
        self, towers: Sequence[Tower], *, precision: str = "auto", ray: str | None = None
    ) -> None:
        self.towers = list(towers)
        self.runtime = Runtime.choose(precision)
        self.ray = ray

    def encode(self, paths: Sequence[str]) -> Encoding:
        """Put every readable file's features in the cache, each as soon as it is ready."""
        with Cache() as cache:
            digests, failures = identify(cache, paths)
            absent = cache.missing(self.view_ids.values(), digests.values())
            missing = {digest: paths[row] for row, digest in digests.items() if digest in absent}
            undecodable = self._fill(cache, missing) if missing else {}
        failures |= {row: undecodable[d] for row, d in digests.items() if d in undecodable}
        rows = [row for row in digests if row not in failures]
        return Encoding(
            rows,
            [digests[row] for row in rows],
            dict(sorted(failures.items())),
            len(missing) - len(undecodable),
        )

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

    def _fill(self, cache: Cache, missing: dict[bytes, str]) -> dict[bytes, str]:
        """Encode one file for each missing digest, and return the reasons for any that fail."""
        expected = {path: digest for digest, path in missing.items()}
        failures = {}
        with (
            closing(self._run(list(expected))) as results,
            progress.task("Encoding images", len(expected)) as advance,
        ):
            for result in results:
                digest = expected[result.path]
                if result.failure or result.digest != digest:
                    failures[digest] = result.failure or "the file changed while it was read"
                else:
                    cache.put(
                        digest, {self.view_ids[v]: _stored(x) for v, x in result.views.items()}
                    )
                advance(1)
        return failures

    def _run(self, paths: list[str]) -> "Generator[Encoded, None, None]":
        if self.ray:
            from surefoot.encode.cluster import encode_on_ray

            return encode_on_ray(self.ray, self.towers, self.runtime, paths)
        from surefoot.encode.pipeline import Pipeline

        return Pipeline(self.towers, self.runtime).run(paths)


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
