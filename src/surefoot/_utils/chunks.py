"""Work on a large matrix in pieces that stay in the processor's cache, on several threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

CHUNK_CELLS = 2**19  # stays in cache, yet long enough that threads seldom wait for the GIL
LARGE_CHUNK_CELLS = 2**21  # for work that pays a fixed price for each column or chunk
MAX_THREADS = 8  # beyond this, memory bandwidth and the GIL set the pace


def row_slices(rows: int, columns: int, cells: int = CHUNK_CELLS) -> list[slice]:
    """Split `rows` into consecutive runs of about `cells` values."""
    step = max(1, cells // columns)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def sampled_rows(count: int, limit: int, seed: int = 0) -> np.ndarray:
    """A fixed random sample of at most `limit` positions, in order."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:limit])


def threaded_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` in order, on as many threads as `OMP_NUM_THREADS` or the machine allows."""
    runs = _in_runs(lambda run: [function(item) for item in run], items)
    return [result for run in runs for result in run]


def threaded_sum(function: Callable[[T], Any], items: Sequence[T]) -> np.ndarray:
    """The float64 sum of `function` over `items`, without holding every term."""

    def total(run: Sequence[T]) -> np.ndarray:
        result = np.array(function(run[0]), dtype=np.float64)
        for item in run[1:]:
            result += function(item)
        return result

    return reduce(np.add, _in_runs(total, items))


def _in_runs(work: Callable[[Sequence[T]], R], items: Sequence[T]) -> list[R]:
    """One long run for each thread: a task for each item would spend its time on the GIL."""
    if len(items) > 1:
        # Once glibc has freed a block this large, it keeps smaller ones rather than returning
        # each chunk's work arrays to the system and faulting them in again.
        np.empty(2**24, np.uint8)
    threads = min(_thread_count(), len(items) // 2) if len(items) > 3 else 1
    if threads == 1:
        return [work(items)]
    step = -(-len(items) // threads)
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, [items[i : i + step] for i in range(0, len(items), step)]))


def _thread_count() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal():
        return max(1, int(asked))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)
