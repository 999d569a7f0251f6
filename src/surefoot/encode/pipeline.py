"""From pictures to views, with decoding and inference overlapped."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from surefoot import progress
from surefoot.encode.hardware import cores
from surefoot.encode.pictures import Picture
from surefoot.encode.runtime import Engine, Runtime
from surefoot.encode.tower import Tower
from surefoot.io.images.decoding import UnreadableImage

T = TypeVar("T")
R = TypeVar("R")

TORCH_BATCH = {"cpu": 8, "cuda": 64, "mps": 32}
# A JPEG is decoded at no less than this multiple of the size that a tower reads.
DRAFT_MARGIN = 1.5
# Towers share one decoding if they read up to one of these sizes, in pixels.
SHARED_SIDES = (112, 224)


class Request(NamedTuple):
    """A picture, and the positions of the towers whose views of it are wanted."""

    picture: Picture
    towers: tuple[int, ...]


@dataclass
class Encoded:
    """One picture's views, or the reason why it has none."""

    digest: bytes
    views: dict[str, np.ndarray] = field(default_factory=dict)
    failure: str | None = None


Decoded = tuple[Encoded, dict[int, np.ndarray]]


class Pipeline:
    """Towers that are loaded when first needed, and then kept. Threads may share it."""

    def __init__(
        self, towers: Sequence[Tower], runtime: Runtime, streams: int | None = None
    ) -> None:
        self._towers, self._runtime = towers, runtime
        self._preprocessings = [tower.preprocessing() for tower in towers]
        self._streams = streams or cores()
        self._engines: dict[int, Engine] = {}
        self._batch = 1 if all(map(runtime.on_graph, towers)) else TORCH_BATCH[runtime.device]
        # Each tower has its own, so that its features do not depend on which others run.
        exact = runtime.precision == "fp32"
        self._min_sides = [
            None if exact else _min_side(p.longest_side) for p in self._preprocessings
        ]

    def load(self, towers: Iterable[int]) -> None:
        """Make these towers ready to run."""
        if absent := set(towers).difference(self._engines):
            with progress.task("Loading the encoders"):
                self._engines.update(self._map(self._load, absent))

    def run(self, requests: Sequence[Request]) -> Generator[Encoded, None, None]:
        """Encode pictures in order, with a bounded number under way."""
        self.load(index for request in requests for index in request.towers)
        if len(requests) == 1:
            # A lone image has the cores to itself, so its towers run side by side.
            yield from self._infer([self._decode(requests[0])], self._map)
        elif self._batch == 1:
            # Each core takes an image from start to end, so one decodes while another infers.
            yield from self._map(lambda request: self._infer([self._decode(request)])[0], requests)
        else:
            decoded = self._map(self._decode, requests)
            while batch := list(islice(decoded, self._batch)):
                yield from self._infer(batch)

    def _load(self, index: int) -> tuple[int, Engine]:
        return index, self._runtime.engine(self._towers[index], self._streams)

    def _decode(self, request: Request) -> Decoded:
        picture, towers = request
        try:
            images = {side: picture.load(side) for side in {self._min_sides[i] for i in towers}}
        except UnreadableImage as error:
            return Encoded(picture.digest, failure=str(error)), {}
        pixels = {i: self._preprocessings[i].pixels(images[self._min_sides[i]]) for i in towers}
        return Encoded(picture.digest), pixels

    def _infer(self, batch: list[Decoded], apply: Callable = map) -> list[Encoded]:
        def through(index: int) -> None:
            wanted = [(result, pixels[index]) for result, pixels in batch if index in pixels]
            views = self._engines[index].run(np.stack([pixels for _, pixels in wanted]))
            for row, (result, _) in enumerate(wanted):
                result.views.update({view: rows[row] for view, rows in views.items()})

        list(apply(through, {index for _, pixels in batch for index in pixels}))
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


def _min_side(side: int) -> int:
    return int(DRAFT_MARGIN * next((shared for shared in SHARED_SIDES if shared >= side), side))
