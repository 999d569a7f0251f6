"""Features of images: from the cache, or else encoded into it."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from surefoot import progress
from surefoot.encode import pictures
from surefoot.encode.cache import Cache, TemporaryCache
from surefoot.encode.pictures import Picture, Source
from surefoot.encode.pipeline import Encoded, Pipeline, Request
from surefoot.encode.runtime import Runtime
from surefoot.encode.tower import Tower
from surefoot.errors import InputError

# Half the disk, at a rounding error far below the difference between any two images.
STORED = np.float16


@dataclass(frozen=True)
class Encoding:
    """What became of a list of images.

    Attributes:
        rows: Positions in that list of the images whose features are now in the cache.
        digests: The content digest of each of those.
        failures: The reason for each other position.
        fresh: Those of the digests that had to be encoded.
    """

    rows: list[int]
    digests: list[bytes]
    failures: dict[int, str]
    fresh: set[bytes] = field(default_factory=set, compare=False)

    def extend(self, later: "Encoding") -> None:
        """Take in the next run of the same list."""
        self.rows.extend(later.rows)
        self.digests.extend(later.digests)
        self.failures.update(later.failures)
        self.fresh.update(later.fresh)


class Encoder:
    """Towers behind the feature cache. It keeps its engines loaded, and threads may share it.

    An image is a path, a file's bytes, a PIL image, an array or a `Picture`. It passes only
    through the towers whose views of it the cache lacks.

    Args:
        precision: "auto", "int8", "mixed", "fp16" or "fp32".
        ray: The address of a Ray cluster that encodes in place of this machine.
    """

    def __init__(
        self, towers: Sequence[Tower], *, precision: str = "auto", ray: str | None = None
    ) -> None:
        self.towers = list(towers)
        self.runtime = Runtime.choose(precision)
        self.ray = ray
        self._temporary: TemporaryCache | None = None

    def temporary(self) -> "Encoder":
        """A twin with the same engines, whose features go when it does. It is for one thread."""
        twin = Encoder(self.towers, precision=self.runtime.precision, ray=self.ray)
        twin._pipeline, twin._temporary = self._pipeline, TemporaryCache()
        return twin

    def warm(self) -> None:
        """Load the engines now, and not when the first new image comes."""
        self._pipeline.load(range(len(self.towers)))

    def cached(self, images: Sequence[Source]) -> list[Source]:
        """Those of the images whose features are in the cache."""
        identified = pictures.identify(images)
        with self._cache() as cache:
            absent = self._requests(cache, identified)
        pairs = zip(images, identified, strict=True)
        return [image for image, p in pairs if not p.failure and p.digest not in absent]

    def encode(self, images: Sequence[Source]) -> Encoding:
        """Put every readable image's features in the cache, each as soon as it is ready."""
        (encoding,) = self.stream(images, max(len(images), 1))
        return encoding

    def stream(self, images: Sequence[Source], size: int) -> Generator[Encoding, None, None]:
        """`encode`, with a result for each run of `size` images as soon as that run is ready."""
        identified = pictures.identify(images)
        with self._cache() as cache, ExitStack() as stack:
            absent = self._requests(cache, identified)
            encoded = stack.enter_context(closing(self._fill(cache, list(absent.values()))))
            bar = progress.silent if absent else progress.task
            advance = stack.enter_context(bar("Reading features", len(images)))
            outcomes: dict[bytes, str | None] = {}
            for start in range(0, max(len(images), 1), size):
                rows, failures = range(len(images))[start : start + size], {}
                for row in rows:
                    digest = identified[row].digest
                    while digest in absent and digest not in outcomes:
                        outcomes.update([next(encoded)])
                    if reason := identified[row].failure or outcomes.get(digest):
                        failures[row] = reason
                kept = [row for row in rows if row not in failures]
                cache.flush()
                digests = [identified[row].digest for row in kept]
                yield Encoding(kept, digests, failures, {d for d in digests if d in absent})
                advance(len(rows))

    def read(self, digests: Sequence[bytes]) -> dict[str, np.ndarray]:
        """The views of one or more encoded images, each float32 of shape (images, width)."""
        with self._cache() as cache:
            views = cache.get(list(self.view_ids.values()), digests, STORED)
        return dict(zip(self.view_ids, views, strict=True))

    def features(self, images: Sequence[Source]) -> dict[str, np.ndarray]:
        """Every view of images that must all be readable."""
        identified = pictures.identify(images)
        encoding = self.encode(identified)
        for row, reason in encoding.failures.items():
            raise InputError(f"Cannot use {identified[row].name}: {reason}.")
        return self.read(encoding.digests)

    @cached_property
    def view_ids(self) -> dict[str, int]:
        """The number under which the cache keeps each view."""
        ids: dict[str, int] = {}
        for tower in self.towers:
            identity = self.runtime.identity(tower)
            with self._cache() as cache:
                ids |= {view: cache.view(identity | {"view": view}) for view in tower.views}
        return ids

    def _cache(self) -> Cache:
        return self._temporary or Cache()

    def _requests(self, cache: Cache, identified: Sequence[Picture]) -> dict[bytes, Request]:
        """By digest, what the cache lacks."""
        readable = {picture.digest: picture for picture in identified if not picture.failure}
        absent = [
            cache.missing([self.view_ids[view] for view in tower.views], readable)
            for tower in self.towers
        ]
        return {
            digest: Request(picture, towers)
            for digest, picture in readable.items()
            if (towers := tuple(index for index, some in enumerate(absent) if digest in some))
        }

    def _fill(
        self, cache: Cache, requests: list[Request]
    ) -> Generator[tuple[bytes, str | None], None, None]:
        """Encode each picture, and give its digest with any reason to fail."""
        with (
            closing(self._run(requests)) as results,
            progress.task("Encoding images", len(requests)) as advance,
        ):
            for result in results:
                if not result.failure:
                    views = result.views.items()
                    cache.put(result.digest, {self.view_ids[view]: _stored(x) for view, x in views})
                advance(1)
                yield result.digest, result.failure

    def _run(self, requests: list[Request]) -> Generator[Encoded, None, None]:
        if self.ray:
            from surefoot.encode.cluster import encode_on_ray

            return encode_on_ray(self.ray, self.towers, self.runtime, requests)
        return self._pipeline.run(requests)

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self.towers, self.runtime)


def _stored(vector: np.ndarray) -> np.ndarray:
    if not np.abs(vector).max() <= np.finfo(STORED).max:
        raise InputError("The encoder's output overflowed. Try --precision fp32, or another model.")
    return vector.astype(STORED)
