"""One pass over the cards: each file's camera, time and burst, and where its animal is."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count

from surefoot import progress
from surefoot.encode.cache import Cache, content_digest, fingerprint
from surefoot.encode.pictures import Picture, identify
from surefoot.io.images.capture_times import capture_time
from surefoot.io.images.folders import Listing
from surefoot.io.images.videos import is_video
from surefoot.traps import bursts, motion
from surefoot.traps.blocks import FRAME, Block, Failures

VERSION = 1  # of what is cached: raise it when the same files would give other frames
BLOCK = 192  # photos, which bounds the memory of a worker
MAX_BURST = 100  # frames. A longer one is cut, since it is unlikely to be all one species.


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known of some files before any encoder has run.

    Attributes:
        times: The capture time of each file, or NaT.
        frames: The FRAME records of readable files, by camera and in the order of shooting.
        failures: Why each other file, by position, cannot be read.
    """

    files: list[Picture]
    cameras: list[str]
    times: np.ndarray
    frames: np.ndarray
    failures: Failures


def survey(
    listing: Listing,
    *,
    wanted: Collection[int] | None = None,
    located: Collection[int] = (),
) -> Survey:
    """Survey the files of a listing.

    Args:
        wanted: Positions of the only files that matter. Those far from them get no frames.
        located: Positions of the files in which a detector has already looked for animals.
    """
    files = identify(listing.sources)
    failures = {row: file.failure for row, file in enumerate(files) if file.failure}
    cameras, rows_of = bursts.camera_names(listing.root, listing.names), defaultdict(list)
    for row, camera in enumerate(cameras):
        if row not in failures:
            rows_of[camera].append(row)
    times, blocks = np.full(len(files), np.datetime64("NaT", "s")), list[Block]()
    with Cache() as cache, progress.task("Reading capture times", len(files)) as advance:
        for _, rows in sorted(rows_of.items()):
            times[rows] = _capture_times(cache, [files[row] for row in rows])
            blocks += _blocks(files, np.array(rows), times)
            advance(len(rows))
    if wanted is not None:
        blocks = [b for b in blocks if any(row in wanted for row in b.rows[b.own].tolist())]

    found = [np.zeros(0, FRAME)]
    for block, frames, unreadable in _read(blocks, located):
        frames["file"] = block.rows[frames["file"]]
        found.append(frames)
        failures |= {int(block.rows[index]): why for index, why in unreadable.items()}
    frames = np.concatenate(found)
    place = np.arange(len(frames))
    first = np.maximum.accumulate(np.where(frames["continues"], 0, place))
    frames["continues"] &= (place - first) % MAX_BURST > 0
    return Survey(files, cameras, times, frames, failures)


def _capture_times(cache: Cache, files: list[Picture]) -> np.ndarray:
    def read() -> list[str]:
        return [str(capture_time(file.name) or "NaT") for file in files]

    key = content_digest(b"".join(file.digest for file in files)).hex()
    return np.array(cache.remember({"capture_times": key, "version": VERSION}, read), "M8[s]")


def _blocks(files: list[Picture], rows: np.ndarray, times: np.ndarray) -> Iterator[Block]:
    """The blocks of one camera."""
    rows = rows[bursts.shooting_order([files[row].name for row in rows], times[rows])]
    is_clip = np.array([is_video(files[row].name) for row in rows])
    photos = rows[~is_clip]
    gaps = bursts.gaps_before(times[photos])
    gaps[:1] = np.inf
    for start in range(0, len(photos), BLOCK):
        around = slice(max(start - motion.WINDOW, 0), start + BLOCK + motion.WINDOW)
        own = slice(start - around.start, start - around.start + BLOCK)
        yield Block(photos[around], [files[row] for row in photos[around]], gaps[around], own)
    for row in rows[is_clip]:
        yield Block(np.array([row]), [files[row]], np.array([np.inf]), slice(0, 1))


def _read(
    blocks: list[Block], located: Collection[int]
) -> Iterator[tuple[Block, np.ndarray, Failures]]:
    """The frames of each block: from the cache, or else worked out on every core."""
    keys = {
        block: block.key()
        for block in blocks
        if np.isnan(block.gaps).any() or any(row not in located for row in block.rows.tolist())
    }
    total, pool = (
        sum(len(block.rows[block.own]) for block in blocks),
        ThreadPoolExecutor(cpu_count()),
    )
    with Cache() as cache, progress.task("Finding motion", total) as advance:
        network = fingerprint([weights.tolist() for weights in motion.network()])
        view = cache.view({"survey": VERSION, "network": network})
        absent = cache.missing([view], keys.values())
        try:
            fresh = pool.map(Block.read, [block for block, key in keys.items() if key in absent])
            for block in blocks:
                failures: Failures = {}
                if block not in keys:
                    frames = block.unread()
                elif keys[block] in absent:
                    frames, failures = next(fresh)
                    if not failures:  # a file may be unreadable only for now
                        cache.put(keys[block], {view: frames})
                else:
                    (stored,) = cache.get([view], [keys[block]], np.uint8)
                    frames = stored[0].astype(np.uint8).view(FRAME)
                advance(len(block.rows[block.own]))
                yield block, frames, failures
        finally:
            pool.shutdown(cancel_futures=True)
