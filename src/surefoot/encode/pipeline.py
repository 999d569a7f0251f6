"""From image files to views, with decoding and inference overlapped."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
from joblib import cpu_count

from surefoot.encode.cache import content_digest
from surefoot.encode.runtime import Runtime
from surefoot.encode.tower import Tower
from surefoot.io.images.decoding import UnreadableImage, decode_image, read_file

T = TypeVar("T")
R = TypeVar("R")

TORCH_BATCH = {"cpu": 8, "cuda": 64, "mps": 32}
# A JPEG is decoded at no less than this multiple of the size that a tower reads.
DRAFT_MARGIN = 1.5
MIN_DETAIL = 224  # pixels. Towers that read no more share one decoding.


@dataclass
class Encoded:
    """One file's digest and views, or the reason why it has none."""

    path: str
    digest: bytes = b""
    views: dict[str, np.ndarray] = field(default_factory=dict)
    failure: str | None = None


Decoded = tuple[Encoded, list[np.ndarray]]


class Pipeline:
    """Loaded towers. Each image is read once for all of them."""

    def __init__(
        self, towers: Sequence[Tower], runtime: Runtime, streams: int | None = None
    ) -> None:
        self._preprocessings = [tower.preprocessing() for tower in towers]
        self._streams = streams or cpu_count(only_physical_cores=True)
        self._engines = [runtime.engine(tower, self._streams) for tower in towers]
        self._batch = 1 if all(map(runtime.on_graph, towers)) else TORCH_BATCH[runtime.device]
        # Each tower has its own, so that its features do not depend on which others run.
        self._min_sides = [
            None
            if runtime.precision == "fp32"
            else int(DRAFT_MARGIN * max(p.longest_side, MIN_DETAIL))
            for p in self._preprocessings
        ]

    def run(self, paths: Iterable[str]) -> Generator[Encoded, None, None]:
        """Encode files in order, with a bounded number under way."""
        if self._batch == 1:
            # Each core takes an image from start to end, so one decodes while another infers.
            yield from self._map(lambda path: self._infer([self._decode(path)])[0], paths)
            return
        decoded = self._map(self._decode, paths)
        while batch := list(islice(decoded, self._batch)):
            yield from self._infer(batch)

    def _decode(self, path: str) -> Decoded:
        try:
            content = read_file(path)
            images = {side: decode_image(content, min_side=side) for side in set(self._min_sides)}
        except UnreadableImage as error:
            return Encoded(path, failure=str(error)), []
        readers = zip(self._preprocessings, self._min_sides, strict=True)
        return Encoded(path, content_digest(content)), [p.pixels(images[s]) for p, s in readers]

    def _infer(self, batch: list[Decoded]) -> list[Encoded]:
        readable = [(result, pixels) for result, pixels in batch if pixels]
        for index, engine in enumerate(self._engines if readable else []):
            views = engine.run(np.stack([pixels[index] for _, pixels in readable]))
            for row, (result, _) in enumerate(readable):
                result.views.update({view: rows[row] for view, rows in views.items()})
        return [result for result, _ in batch]

    def _map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        pool = ThreadPoolExecutor(self._streams)
        under_way: deque[Future[R]] = deque()
        try:
            for item in items:
                under_way.append(pool.submit(function, item))
                if len(under_way) > 2 * max(self._streams, self._batch):
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
